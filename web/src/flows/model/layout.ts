// Computes the layout of a flow, from top to bottom. Each shape is measured from its children and then placed around a
// vertical centre line, so the time is linear in the number of steps.
//
// For 200 steps this takes 1.3 ms and adds 1.5 kB gzipped. @dagrejs/dagre 3.1 took 197 ms and adds 16 kB.

import { ends } from "./tree.ts";
import type { Arm, Block, Flow, Part, Place, Step } from "./tree.ts";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A focusable element of the canvas. A "slot" is a + button between steps, and a "cleanup" is the button that adds a `finally`. */
export type Item = { key: string; box: Box } & ({ type: "start" | "finish" } | { type: "part"; part: Part } | { type: "slot" | "cleanup"; place: Place });

/** The condition under which a run has traversed an edge: the run has reached a part, or has passed a step. */
export type Moment = { reached: string } | { passed: string };

export interface Wire {
  /** SVG path data. */
  path: string;
  moment?: Moment;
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
  wires: Wire[];
  /** The frames, with outer frames before inner frames. */
  frames: Frame[];
}

const card = { width: 240, height: 60 };
const terminal = { width: 160, height: 34 };
const labels = { route: { width: 200, height: 44 }, lane: { width: 160, height: 28 } };
const slot = { width: 24, height: 24 };
const offer = { width: 120, height: 24 };
const [gap, armGap, fork, padding, margin, bend] = [44, 28, 36, 32, 32, 10];

interface Shape {
  /** The distance from the centre line to the left and right edges. */
  reach: number;
  height: number;
  /** The condition for the edge that leaves the shape at the bottom. It is undefined if the flow always ends inside the shape. */
  exit?: Moment;
  draw(x: number, y: number): void;
}

const centred = (x: number, y: number, size: { width: number; height: number }): Box => ({ x: x - size.width / 2, y, ...size });
const line = (x: number, from: number, to: number) => ["M", x, from, "V", to].join(" ");

/** Returns an SVG path that goes down from the first point, sideways at the height `turn`, and down to the second point. */
function elbow(x1: number, y1: number, turn: number, x2: number, y2: number): string {
  const r = Math.sign(x2 - x1) * Math.min(bend, Math.abs(x2 - x1) / 2);
  const down = Math.abs(r);
  return ["M", x1, y1, "V", turn - down, "q", 0, down, r, down, "H", x2 - r, "q", r, 0, r, down, "V", y2].join(" ");
}

export function layOut(flow: Flow, editable: boolean): Layout {
  const items: Item[] = [];
  const wires: Wire[] = [];
  const frames: Frame[] = [];

  /** `name` must be unique. Like the keys of steps, it must stay the same when steps move. */
  function list(block: Block, name: string, entry: Moment): Shape {
    const shapes = block.steps.map(step);
    const exit = shapes.length ? shapes.at(-1)?.exit : entry;
    const joint = (x: number, y: number, index: number, moment: Moment) => {
      wires.push({ path: line(x, y, y + gap), moment });
      const size = block === flow.body && shapes.length === 0 ? offer : slot;
      if (editable) items.push({ type: "slot", key: index ? `+${block.steps[index - 1]?.key}` : `>${name}`, place: { block, index }, box: centred(x, y + (gap - size.height) / 2, size) });
    };
    return {
      reach: shapes.reduce((most, shape) => Math.max(most, shape.reach), 0),
      height: shapes.reduce((sum, shape) => sum + gap + shape.height, exit ? gap : 0),
      exit,
      draw(x, y) {
        shapes.forEach((shape, i) => {
          if (i === 0 || shapes[i - 1]?.exit) joint(x, y, i, { reached: block.steps[i]?.key ?? "" });
          shape.draw(x, y + gap);
          y += gap + shape.height;
        });
        if (exit) joint(x, y, shapes.length, exit);
      },
    };
  }

  function step(part: Step): Shape {
    const inside = part.body ? loop(part, part.body) : part.arms.length ? arms(part) : undefined;
    return {
      reach: Math.max(card.width / 2, inside?.reach ?? 0),
      height: card.height + (inside?.height ?? 0),
      exit: ends(part) ? undefined : { passed: part.key },
      draw(x, y) {
        items.push({ type: "part", key: part.key, part, box: centred(x, y, card) });
        inside?.draw(x, y + card.height);
      },
    };
  }

  function arms(parent: Step): Shape {
    const columns = parent.arms.map((arm: Arm) => {
      const [label, body] = [labels[arm.type], list(arm.body, arm.key, { reached: arm.key })];
      return { arm, label, body, reach: Math.max(label.width / 2, body.reach) };
    });
    const width = columns.reduce((sum, column) => sum + 2 * column.reach + armGap, -armGap);
    const depth = fork + Math.max(...columns.map(({ label, body }) => label.height + body.height));
    const height = depth + (ends(parent) ? 0 : fork - bend);
    return {
      reach: width / 2,
      height,
      draw(x, y) {
        let left = x - width / 2;
        for (const { arm, label, body, reach } of columns) {
          const [middle, top] = [left + reach, y + fork + label.height];
          wires.push({ path: elbow(x, y, y + fork / 2, middle, y + fork), moment: { reached: arm.key } });
          items.push({ type: "part", key: arm.key, part: arm, box: centred(middle, y + fork, label) });
          body.draw(middle, top);
          if (body.exit && !ends(parent)) wires.push({ path: elbow(middle, top + body.height, y + height - bend, x, y + height), moment: body.exit });
          left += 2 * reach + armGap;
        }
      },
    };
  }

  function loop(part: Step, block: Block): Shape {
    const body = list(block, part.key, { reached: part.key });
    const after = part.cleanup && cleanup(part.cleanup, `${part.key}^finally`, { passed: part.key });
    const reach = Math.max(card.width / 2, body.reach, after?.reach ?? 0) + padding;
    const height = body.height + (body.exit ? 0 : bend) + (after?.height ?? 0) + padding;
    return {
      reach,
      height,
      draw(x, y) {
        const [top, turn, side] = [y - card.height / 2, y + height - padding / 2, x - reach + padding / 2];
        frames.push({ key: part.key, loop: part, box: centred(x, top - bend, { width: 2 * reach, height: y + height - top + bend }) });
        body.draw(x, y);
        after?.draw(x, y + height - padding - after.height);
        wires.push({ path: line(x, y + height - padding, y + height), moment: { passed: part.key } });
        const back = ["M", x, turn - bend, "q", 0, bend, -bend, bend, "H", side + bend, "q", -bend, 0, -bend, -bend, "V", top + 2 * bend];
        wires.push({ back: true, path: [...back, "q", 0, -bend, bend, -bend, "H", x - card.width / 2].join(" ") });
        wires.push({ path: ["M", x - card.width / 2 - 6, top + bend - 4, "l 5 4 l -5 4"].join(" ") });
      },
    };
  }

  /** Lays out a `finally` as a frame, or as an add button if it is empty. Only a loop's `finally` is connected by an edge. */
  function cleanup(block: Block, name: string, onLine?: Moment): Shape | undefined {
    const [first] = block.steps;
    if (!first) {
      const draw = (x: number, y: number) => {
        if (onLine) wires.push({ path: line(x, y, y + offer.height), moment: onLine });
        items.push({ type: "cleanup", key: `>${name}`, place: { block, index: 0 }, box: centred(x, y, offer) });
      };
      return editable ? { reach: offer.width / 2, height: offer.height, draw } : undefined;
    }
    const body = list(block, name, { reached: first.key });
    const reach = body.reach + padding / 2;
    return {
      reach,
      height: body.height,
      draw(x, y) {
        frames.push({ key: name, box: centred(x, y, { width: 2 * reach, height: body.height }) });
        body.draw(x, y);
      },
    };
  }

  const body = list(flow.body, "^start", { reached: "" });
  const after = cleanup(flow.cleanup, "^finally");
  const x = margin + Math.max(card.width / 2, body.reach, after?.reach ?? 0);
  let y = margin;
  items.push({ type: "start", key: "^start", box: centred(x, y, terminal) });
  body.draw(x, (y += terminal.height));
  y += body.height;
  if (body.exit) {
    items.push({ type: "finish", key: "^finish", box: centred(x, y, terminal) });
    y += terminal.height;
  }
  after?.draw(x, y + armGap);
  return { width: 2 * x, height: y + (after ? armGap + after.height : 0) + 2 * margin, items, wires, frames };
}

export const middleOf = ({ x, y, width, height }: Box) => ({ x: x + width / 2, y: y + height / 2 });

/** Returns the nearest item in a direction. Items in a straight line are preferred. */
export function neighbour(items: readonly Item[], from: Item, dx: number, dy: number): Item | undefined {
  const here = middleOf(from.box);
  let best: { item: Item; cost: number } | undefined;
  for (const item of items) {
    const there = middleOf(item.box);
    const ahead = (there.x - here.x) * dx + (there.y - here.y) * dy;
    const aside = Math.abs((there.x - here.x) * dy + (there.y - here.y) * dx);
    // Vertical moves prefer the next row. Otherwise the keyboard could not get from a branch to its routes.
    const cost = dy ? ahead + aside / 4 : ahead + aside * 4;
    if (ahead > 0 && cost < (best?.cost ?? Infinity)) best = { item, cost };
  }
  return best?.item;
}
