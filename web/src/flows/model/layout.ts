// Computes the layout of a flow, from top to bottom. Each shape is measured from its children and then placed around a
// vertical centre line, so the time is linear in the number of steps.
//
// For 200 steps this takes 1.3 ms and adds 1.5 kB gzipped. @dagrejs/dagre 3.1 took 197 ms and adds 16 kB.

import { endsFlow } from "./tree.ts";
import type { Arm, Block, Flow, InsertPosition, Part, Step } from "./tree.ts";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A focusable element of the canvas. A "slot" is a + button between steps, and a "cleanup" is the button that adds a `finally`. */
export type Item = { key: string; box: Box } & ({ type: "start" | "finish" } | { type: "part"; part: Part } | { type: "slot" | "cleanup"; place: InsertPosition });

/** The condition under which a run has traversed an edge: the run has reached a part, or has passed a step. */
export type EdgeCondition = { reached: string } | { passed: string };

export interface Edge {
  /** SVG path data. */
  path: string;
  condition?: EdgeCondition;
  /** True for the edge from the end of a loop back to its start. */
  back?: boolean;
}

export interface Frame {
  key: string;
  box: Box;
  /** The loop that the frame surrounds. It is undefined for the frame of a `finally`. */
  loop?: Step;
}

export interface Layout {
  width: number;
  height: number;
  /** The items, in reading order. */
  items: Item[];
  edges: Edge[];
  /** The frames, with outer frames before inner frames. */
  frames: Frame[];
}

const card = { width: 240, height: 60 };
const terminal = { width: 160, height: 34 };
const labels = { route: { width: 200, height: 44 }, lane: { width: 160, height: 28 } };
const slot = { width: 24, height: 24 };
const addButton = { width: 120, height: 24 };
const [gap, armGap, forkHeight, padding, margin, cornerRadius] = [44, 28, 36, 32, 32, 10];

interface Shape {
  /** The distance from the centre line to the left and right edges. */
  halfWidth: number;
  height: number;
  /** The condition for the edge that leaves the shape at the bottom. It is undefined if the flow always ends inside the shape. */
  exit?: EdgeCondition;
  draw(x: number, y: number): void;
}

const centred = (x: number, y: number, size: { width: number; height: number }): Box => ({ x: x - size.width / 2, y, ...size });
const verticalPath = (x: number, from: number, to: number) => ["M", x, from, "V", to].join(" ");

/** Returns an SVG path that goes down from the first point, sideways at the height `turn`, and down to the second point. */
function elbowPath(x1: number, y1: number, turn: number, x2: number, y2: number): string {
  const r = Math.sign(x2 - x1) * Math.min(cornerRadius, Math.abs(x2 - x1) / 2);
  const down = Math.abs(r);
  return ["M", x1, y1, "V", turn - down, "q", 0, down, r, down, "H", x2 - r, "q", r, 0, r, down, "V", y2].join(" ");
}

export function computeLayout(flow: Flow, editable: boolean): Layout {
  const items: Item[] = [];
  const edges: Edge[] = [];
  const frames: Frame[] = [];

  /** `name` must be unique. Like the keys of steps, it must stay the same when steps move. */
  function layoutList(block: Block, name: string, entry: EdgeCondition): Shape {
    const shapes = block.steps.map(layoutStep);
    const exit = shapes.length ? shapes.at(-1)?.exit : entry;
    const addConnector = (x: number, y: number, index: number, condition: EdgeCondition) => {
      edges.push({ path: verticalPath(x, y, y + gap), condition });
      const size = block === flow.body && shapes.length === 0 ? addButton : slot;
      if (editable) items.push({ type: "slot", key: index ? `+${block.steps[index - 1]?.key}` : `>${name}`, place: { block, index }, box: centred(x, y + (gap - size.height) / 2, size) });
    };
    return {
      halfWidth: shapes.reduce((max, shape) => Math.max(max, shape.halfWidth), 0),
      height: shapes.reduce((sum, shape) => sum + gap + shape.height, exit ? gap : 0),
      exit,
      draw(x, y) {
        shapes.forEach((shape, i) => {
          if (i === 0 || shapes[i - 1]?.exit) addConnector(x, y, i, { reached: block.steps[i]?.key ?? "" });
          shape.draw(x, y + gap);
          y += gap + shape.height;
        });
        if (exit) addConnector(x, y, shapes.length, exit);
      },
    };
  }

  function layoutStep(part: Step): Shape {
    const inside = part.body ? layoutLoop(part, part.body) : part.arms.length ? layoutArms(part) : undefined;
    return {
      halfWidth: Math.max(card.width / 2, inside?.halfWidth ?? 0),
      height: card.height + (inside?.height ?? 0),
      exit: endsFlow(part) ? undefined : { passed: part.key },
      draw(x, y) {
        items.push({ type: "part", key: part.key, part, box: centred(x, y, card) });
        inside?.draw(x, y + card.height);
      },
    };
  }

  function layoutArms(parent: Step): Shape {
    const columns = parent.arms.map((arm: Arm) => {
      const [label, body] = [labels[arm.type], layoutList(arm.body, arm.key, { reached: arm.key })];
      return { arm, label, body, halfWidth: Math.max(label.width / 2, body.halfWidth) };
    });
    const width = columns.reduce((sum, column) => sum + 2 * column.halfWidth + armGap, -armGap);
    const depth = forkHeight + Math.max(...columns.map(({ label, body }) => label.height + body.height));
    const height = depth + (endsFlow(parent) ? 0 : forkHeight - cornerRadius);
    return {
      halfWidth: width / 2,
      height,
      draw(x, y) {
        let left = x - width / 2;
        for (const { arm, label, body, halfWidth } of columns) {
          const [middle, top] = [left + halfWidth, y + forkHeight + label.height];
          edges.push({ path: elbowPath(x, y, y + forkHeight / 2, middle, y + forkHeight), condition: { reached: arm.key } });
          items.push({ type: "part", key: arm.key, part: arm, box: centred(middle, y + forkHeight, label) });
          body.draw(middle, top);
          if (body.exit && !endsFlow(parent)) edges.push({ path: elbowPath(middle, top + body.height, y + height - cornerRadius, x, y + height), condition: body.exit });
          left += 2 * halfWidth + armGap;
        }
      },
    };
  }

  function layoutLoop(part: Step, block: Block): Shape {
    const body = layoutList(block, part.key, { reached: part.key });
    const after = part.cleanup && layoutFinally(part.cleanup, `${part.key}^finally`, { passed: part.key });
    const halfWidth = Math.max(card.width / 2, body.halfWidth, after?.halfWidth ?? 0) + padding;
    const height = body.height + (body.exit ? 0 : cornerRadius) + (after?.height ?? 0) + padding;
    return {
      halfWidth,
      height,
      draw(x, y) {
        const [top, turn, side] = [y - card.height / 2, y + height - padding / 2, x - halfWidth + padding / 2];
        frames.push({ key: part.key, loop: part, box: centred(x, top - cornerRadius, { width: 2 * halfWidth, height: y + height - top + cornerRadius }) });
        body.draw(x, y);
        after?.draw(x, y + height - padding - after.height);
        edges.push({ path: verticalPath(x, y + height - padding, y + height), condition: { passed: part.key } });
        const back = ["M", x, turn - cornerRadius, "q", 0, cornerRadius, -cornerRadius, cornerRadius, "H", side + cornerRadius, "q", -cornerRadius, 0, -cornerRadius, -cornerRadius, "V", top + 2 * cornerRadius];
        edges.push({ back: true, path: [...back, "q", 0, -cornerRadius, cornerRadius, -cornerRadius, "H", x - card.width / 2].join(" ") });
        edges.push({ path: ["M", x - card.width / 2 - 6, top + cornerRadius - 4, "l 5 4 l -5 4"].join(" ") });
      },
    };
  }

  /** Lays out a `finally` as a frame, or as an add button if it is empty. Only a loop's `finally` is connected by an edge. */
  function layoutFinally(block: Block, name: string, edgeCondition?: EdgeCondition): Shape | undefined {
    const [first] = block.steps;
    if (!first) {
      const draw = (x: number, y: number) => {
        if (edgeCondition) edges.push({ path: verticalPath(x, y, y + addButton.height), condition: edgeCondition });
        items.push({ type: "cleanup", key: `>${name}`, place: { block, index: 0 }, box: centred(x, y, addButton) });
      };
      return editable ? { halfWidth: addButton.width / 2, height: addButton.height, draw } : undefined;
    }
    const body = layoutList(block, name, { reached: first.key });
    const halfWidth = body.halfWidth + padding / 2;
    return {
      halfWidth,
      height: body.height,
      draw(x, y) {
        frames.push({ key: name, box: centred(x, y, { width: 2 * halfWidth, height: body.height }) });
        body.draw(x, y);
      },
    };
  }

  const body = layoutList(flow.body, "^start", { reached: "" });
  const after = layoutFinally(flow.cleanup, "^finally");
  const x = margin + Math.max(card.width / 2, body.halfWidth, after?.halfWidth ?? 0);
  let y = margin;
  items.push({ type: "start", key: "^start", box: centred(x, y, terminal) });
  body.draw(x, (y += terminal.height));
  y += body.height;
  if (body.exit) {
    items.push({ type: "finish", key: "^finish", box: centred(x, y, terminal) });
    y += terminal.height;
  }
  after?.draw(x, y + armGap);
  return { width: 2 * x, height: y + (after ? armGap + after.height : 0) + 2 * margin, items, edges, frames };
}

export const centreOf = ({ x, y, width, height }: Box) => ({ x: x + width / 2, y: y + height / 2 });

/** Returns the nearest item in a direction. Items in a straight line are preferred. */
export function nearestItem(items: readonly Item[], from: Item, dx: number, dy: number): Item | undefined {
  const here = centreOf(from.box);
  let best: { item: Item; cost: number } | undefined;
  for (const item of items) {
    const there = centreOf(item.box);
    const ahead = (there.x - here.x) * dx + (there.y - here.y) * dy;
    const aside = Math.abs((there.x - here.x) * dy + (there.y - here.y) * dx);
    // Vertical moves prefer the next row. Otherwise the keyboard could not get from a branch to its routes.
    const cost = dy ? ahead + aside / 4 : ahead + aside * 4;
    if (ahead > 0 && cost < (best?.cost ?? Infinity)) best = { item, cost };
  }
  return best?.item;
}
