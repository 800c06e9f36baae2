import { type PointerEvent, useState } from "react";
import { canMove, type Change, moveArm, moveStep } from "../model/changes.ts";
import { centreOf, type Item, type Layout } from "../model/layout.ts";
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

const [snapDistance, scrollMargin] = [110, 48];

/** Drags a part to the nearest valid position, and scrolls the canvas while the mouse is near its border. */
export function useDrag(layout: Layout, onDrop: (change: (flow: Flow) => Change) => void) {
  const [dragged, setDragged] = useState<Part>();
  const [target, setTarget] = useState<Item>();

  function start(event: PointerEvent, part: Part, node: HTMLElement) {
    const [content, view] = [node.closest(".flow-content"), node.closest(".flow-scroller")];
    if (!content || !view) return;
    const toCanvasPoint = ({ clientX, clientY }: { clientX: number; clientY: number }) => {
      const { left, top, width } = content.getBoundingClientRect();
      return { x: ((clientX - left) * layout.width) / width, y: ((clientY - top) * layout.width) / width };
    };
    const origin = toCanvasPoint(event);
    const dropTargets = layout.items.filter((item) => moveTo(part, item) ?? ("place" in item && part.type === "step"));
    let mouse: { clientX: number; clientY: number } = event;
    let nearest: Item | undefined;
    let frame = 0;

    const updateTarget = () => {
      const { x, y } = toCanvasPoint(mouse);
      const distance = ({ box }: Item) => Math.hypot(centreOf(box).x - x, centreOf(box).y - y);
      nearest = dropTargets.filter((item) => distance(item) < snapDistance).sort((a, b) => distance(a) - distance(b))[0];
      node.style.translate = `${x - origin.x}px ${y - origin.y}px`;
      setTarget(nearest);
    };
    const autoScroll = () => {
      const { left, right, top, bottom } = view.getBoundingClientRect();
      const scrollSpeed = (at: number, low: number, high: number) => (Math.min(0, at - low - scrollMargin) + Math.max(0, at - high + scrollMargin)) / 3;
      view.scrollBy(scrollSpeed(mouse.clientX, left, right), scrollSpeed(mouse.clientY, top, bottom));
      updateTarget();
      frame = requestAnimationFrame(autoScroll);
    };

    trackPointer(event, {
      move(moved) {
        mouse = moved;
        setDragged(part);
        frame ||= requestAnimationFrame(autoScroll);
      },
      end(dropped) {
        cancelAnimationFrame(frame);
        updateTarget();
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
