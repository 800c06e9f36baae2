import { memo } from "react";
import type { Fault } from "../model/faults.ts";
import type { Edge, Item, Layout } from "../model/layout.ts";
import { isTraversed, type Progress } from "../model/progress.ts";
import type { Flow, Part } from "../model/tree.ts";
import { textOf } from "../yaml/document.ts";
import { describePosition, summarise } from "./describe";
import { kindOf } from "./KindTile";
import { type NodeProps, PartNode, SlotNode, TerminalNode } from "./Nodes";
import { PassPicker } from "./PassPicker";
import { useStrings } from "./strings";
import { moveTo } from "./useDrag";
import type { RunOverlay } from "./useProgress";

interface Props {
  flow: Flow;
  layout: Layout;
  /** The key of the item that is the canvas's tab stop. */
  current?: string;
  selected?: string;
  faults?: readonly Fault[];
  run?: RunOverlay;
  /** The part that is being moved, and the item on which it would be dropped. */
  movingPart?: Part;
  target?: Item;
}

/** Renders a node for each item of a layout, and a pass picker for each loop that has run. */
export const Items = memo(function Items({ flow, layout, current, selected, faults = [], run, movingPart, target }: Props) {
  const t = useStrings();
  const byOwner = Map.groupBy(faults, (fault) => fault.owner);
  const faultsOf = (owner: string) => byOwner.get(owner)?.map((fault) => fault.message.replaceAll("\n", " ")).join("\n");
  const progress = run?.progress;
  const empty = flow.body.steps.length === 0;

  function renderItem(item: Item) {
    const { key } = item;
    const dropState = movingPart && moveTo(movingPart, item) ? (item === target ? "target" : "allowed") : undefined;
    const node: NodeProps = { ...item.box, id: key, current: key === current, moving: key === movingPart?.key ? "source" : dropState };
    if ("place" in item) {
      const caption = item.type === "cleanup" ? t.finally : empty && item.place.block === flow.body ? t.firstStep : undefined;
      return <SlotNode key={key} {...node} caption={caption} label={(movingPart ? t.put : t.add)(describePosition(flow, item.place, t))} />;
    }
    if (item.type !== "part") {
      const reached = progress && (item.type === "start" || progress.passed.has(flow.body.steps.at(-1)?.key ?? ""));
      return <TerminalNode key={key} {...node} end={item.type} reached={reached} faults={item.type === "start" && !empty ? faultsOf("") : undefined} />;
    }
    const { part } = item;
    const indicators = { selected: key === selected, faults: faultsOf(key), reached: progress?.reached.has(key), status: progress?.steps.get(key)?.status };
    return <PartNode key={key} {...node} {...indicators} kind={kindOf(part)} name={part.name} summary={summarise(part, t)} agent={textOf(part.fields.get("agent"))} />;
  }

  return (
    <>
      {layout.items.map(renderItem)}
      {layout.items.map(({ key, box }) => {
        const passes = progress?.passes.get(key);
        return passes && <PassPicker key={key} loop={key} passes={passes} x={box.x + box.width / 2} y={box.y + box.height} onPick={(index) => run?.onPass(passes.path, index)} />;
      })}
    </>
  );
});

/** Draws the edges between steps, and the frames around loops and `finally` blocks. */
export const EdgeLayer = memo(function EdgeLayer({ layout, progress }: { layout: Layout; progress?: Progress }) {
  const t = useStrings();
  const edgeStyle = ({ back, condition }: Edge) => (back ? "back" : progress && condition && isTraversed(progress, condition) ? "traversed" : "plain");
  const pathData = (style: string) => layout.edges.flatMap((edge) => (edgeStyle(edge) === style ? edge.path : [])).join(" ");
  return (
    <>
      {layout.frames.map(({ key, loop, box: { x, y, width, height } }) => (
        <div key={key} className={loop ? "flow-frame" : "flow-frame flow-finally"} style={{ left: x, top: y, width, height }}>
          {!loop && t.finally}
        </div>
      ))}
      <svg className="flow-edges" width={layout.width} height={layout.height} aria-hidden>
        {["plain", "back", "traversed"].map((name) => <path key={name} className={name} d={pathData(name)} />)}
      </svg>
    </>
  );
});
