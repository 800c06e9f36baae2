import { type PointerEvent, useState } from "react";
import { canMove, type Change, moveArm, moveStep } from "../model/changes.ts";
import { type Item, type Layout, middleOf } from "../model/layout.ts";
import type { Flow, Part } from "../model/tree.ts";
import { trackPointer } from "./trackPointer";

/**
 * Returns the edit that moves a part to an item, if that is allowed. A step moves to a slot. A route or lane moves to a
 * sibling's position.
 */
export function moveTo(part: Part, item: Item): ((flow: Flow) => Change) | undefined {
  if (part.type === "step") return "place" in item && canMove(part, item.place) ? (flow) => moveStep(flow, part, item.place) : undefined;
  const index = item.type === "part" && item.part !== part ? part.parent.arms.findIndex((arm) => arm === item.part) : -1;
  return index < 0 ? undefined : (flow) => moveArm(flow, part, index);
}

const [pull, edge] = [110, 48];

/** Drags a part to the nearest valid position, and scrolls the canvas while the mouse is near its border. */
export function useDrag(layout: Layout, onDrop: (change: (flow: Flow) => Change) => void) {
  const [dragged, setDragged] = useState<Part>();
  const [target, setTarget] = useState<Item>();

  function start(event: PointerEvent, part: Part, node: HTMLElement) {
    const [sheet, view] = [node.closest(".flow-sheet"), node.closest(".flow-scroller")];
    if (!sheet || !view) return;
    const onSheet = ({ clientX, clientY }: { clientX: number; clientY: number }) => {
      const { left, top, width } = sheet.getBoundingClientRect();
      return { x: ((clientX - left) * layout.width) / width, y: ((clientY - top) * layout.width) / width };
    };
    const origin = onSheet(event);
    const offers = layout.items.filter((item) => moveTo(part, item) ?? ("place" in item && part.type === "step"));
    let mouse: { clientX: number; clientY: number } = event;
    let nearest: Item | undefined;
    let frame = 0;

    const aim = () => {
      const { x, y } = onSheet(mouse);
      const distance = ({ box }: Item) => Math.hypot(middleOf(box).x - x, middleOf(box).y - y);
      nearest = offers.filter((item) => distance(item) < pull).sort((a, b) => distance(a) - distance(b))[0];
      node.style.translate = `${x - origin.x}px ${y - origin.y}px`;
      setTarget(nearest);
    };
    const drift = () => {
      const { left, right, top, bottom } = view.getBoundingClientRect();
      const push = (at: number, low: number, high: number) => (Math.min(0, at - low - edge) + Math.max(0, at - high + edge)) / 3;
      view.scrollBy(push(mouse.clientX, left, right), push(mouse.clientY, top, bottom));
      aim();
      frame = requestAnimationFrame(drift);
    };

    trackPointer(event, {
      move(moved) {
        mouse = moved;
        setDragged(part);
        frame ||= requestAnimationFrame(drift);
      },
      end(dropped) {
        cancelAnimationFrame(frame);
        aim();
        node.style.translate = "";
        setDragged(undefined);
        setTarget(undefined);
        const change = dropped && nearest && moveTo(part, nearest);
        if (change) onDrop(change);
      },
    });
  }

  return { dragged, target, start };
}
