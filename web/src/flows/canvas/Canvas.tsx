import "./canvas.css";
import { type KeyboardEvent, type SyntheticEvent, useId, useLayoutEffect, useMemo, useRef, useState } from "react";
import { useCommonStrings } from "../../lib/strings";
import { Button, EmptyState } from "../../ui";
import { type Change, moveByOne, removePart } from "../model/changes.ts";
import type { Fault } from "../model/faults.ts";
import { computeLayout, type Item, nearestItem } from "../model/layout.ts";
import type { Flow, InsertPosition, Part } from "../model/tree.ts";
import { EdgeLayer, Items } from "./Items";
import { useStrings } from "./strings";
import { moveTo, useDrag } from "./useDrag";
import type { RunOverlay } from "./useProgress";
import { scrollToNode, Viewport } from "./Viewport";

export interface Editing {
  faults: readonly Fault[];
  onAdd: (place: InsertPosition) => void;
  onChange: (change: (flow: Flow) => Change) => void;
  /** The step that is being moved with "Move to…", while the user chooses its new position. */
  moving?: Part;
  onMoved: () => void;
}

interface Props {
  flow: Flow;
  /** The key of the selected part. */
  selected?: string;
  /** Called without a part for the start and finish nodes, which represent the flow itself. */
  onSelect?: (part?: Part) => void;
  run?: RunOverlay;
  editing?: Editing;
}

const directions: Record<string, readonly [dx: -1 | 0 | 1, dy: -1 | 0 | 1]> = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

export function Canvas({ flow, selected, onSelect, run, editing }: Props) {
  const t = useStrings();
  const common = useCommonStrings();
  const helpId = useId();
  const root = useRef<HTMLDivElement>(null);
  const editable = !!editing;
  const layout = useMemo(() => computeLayout(flow, editable), [flow, editable]);
  const [focused, setFocused] = useState<string>();
  const current = [focused, selected].find((key) => layout.items.some((item) => item.key === key)) ?? layout.items[0]?.key;

  const nodeOf = (key?: string) => root.current?.querySelector<HTMLElement>(`[data-key="${CSS.escape(key ?? "")}"]`);
  const itemOf = ({ target }: SyntheticEvent) => layout.items.find(({ key }) => key === (target as Element).closest<HTMLElement>("[data-key]")?.dataset.key);

  // A DOM node loses the focus when React moves or removes it. After a change, give the focus to the selected part.
  const refocus = useRef<{ fallback?: string }>(undefined);
  function change(edit: (flow: Flow) => Change, fallback?: string) {
    refocus.current = { fallback };
    editing?.onChange(edit);
  }
  useLayoutEffect(() => {
    if (refocus.current) nodeOf(selected ?? refocus.current.fallback)?.focus();
    refocus.current = undefined;
  }, [flow, selected]);
  const selectedBox = layout.items.find(({ key }) => key === selected)?.box;
  useLayoutEffect(() => scrollToNode(nodeOf(selected)), [selected, selectedBox?.x, selectedBox?.y]);
  const urgent = run?.progress.urgent;
  useLayoutEffect(() => scrollToNode(nodeOf(urgent)), [urgent]);

  const drag = useDrag(layout, change);
  const movingPart = drag.dragged ?? editing?.moving;
  const movingKey = editing?.moving?.key;
  useLayoutEffect(() => nodeOf(movingKey)?.focus(), [movingKey]);

  function activate(item: Item) {
    const move = editing?.moving && moveTo(editing.moving, item);
    if (editing?.moving) editing.onMoved();
    if (move) change(move);
    else if (!("place" in item)) onSelect?.(item.type === "part" ? item.part : undefined);
    else if (!movingPart) editing?.onAdd(item.place);
  }

  function handleKeyDown(event: KeyboardEvent) {
    const item = itemOf(event);
    const direction = directions[event.key];
    const part = editing && item?.type === "part" ? item.part : undefined;
    if (!item || event.ctrlKey || event.metaKey) return;
    if (direction && event.altKey) {
      const by = direction[part?.type === "step" ? 1 : 0];
      const move = part && by !== 0 && moveByOne(flow, part, by);
      if (move) change(move);
    } else if (direction) nodeOf(nearestItem(layout.items, item, ...direction)?.key)?.focus();
    else if (event.key === "Home" || event.key === "End") nodeOf(layout.items.at(event.key === "Home" ? 0 : -1)?.key)?.focus();
    else if (part && (event.key === "Delete" || event.key === "Backspace")) {
      const above = layout.items.slice(0, layout.items.indexOf(item)).findLast((each) => !("place" in each));
      change((flow) => removePart(flow, part), above?.key);
    } else if (event.key === "Escape" && editing?.moving) editing.onMoved();
    else return;
    event.preventDefault();
  }

  if (flow.error) return <EmptyState icon="alert" title={t.unreadable}>{flow.error}</EmptyState>;
  return (
    <div
      ref={root}
      className="flow-canvas"
      role="group"
      aria-label={t.canvas}
      aria-describedby={helpId}
      data-editable={editable}
      data-moving={movingPart && (drag.dragged ? "dragging" : "placing")}
      onKeyDown={handleKeyDown}
      onFocus={(event) => setFocused(itemOf(event)?.key ?? focused)}
      onClick={(event) => {
        const item = itemOf(event);
        if (item) activate(item);
      }}
      onPointerDown={(event) => {
        const item = editing && !editing.moving ? itemOf(event) : undefined;
        const node = nodeOf(item?.key);
        if (node && item?.type === "part") drag.start(event, item.part, node);
      }}
    >
      <p id={helpId} hidden>{t.keysToRead} {editable && t.keysToEdit}</p>
      <Viewport width={layout.width} height={layout.height} onOpen={() => scrollToNode(nodeOf(selected ?? urgent))}>
        <EdgeLayer layout={layout} progress={run?.progress} />
        <Items {...{ flow, layout, current, selected, run, movingPart }} faults={editing?.faults} target={drag.target} />
      </Viewport>
      {editing?.moving && (
        <div className="flow-moving" role="status">
          {t.moving(editing.moving.name)} <Button small onClick={editing.onMoved}>{common.cancel}</Button>
        </div>
      )}
    </div>
  );
}
