// Parses a flow's text into a tree of steps. It accepts any text, because the canvas also draws flows that have faults.

import { fieldsOf, listOf, parse, startsWith, textOf } from "../yaml/document.ts";
import type { Data, Fields, Path } from "../yaml/document.ts";

export const kinds = ["agent", "run", "set", "branch", "parallel", "for", "until", "approve", "ask", "send", "git", "use", "end"] as const;
export type Kind = (typeof kinds)[number];

interface PartBase {
  /** A key that is unique in the flow, and does not change when the part moves. */
  key: string;
  /** A step's id, a route's case or a lane's name. */
  name: string;
  path: Path;
  fields: Fields;
}

export interface Step extends PartBase {
  type: "step";
  kind: Kind | "unknown";
  /** A branch's routes, or a parallel step's lanes. */
  arms: Arm[];
  /** The steps of a loop. */
  body?: Block;
  /** The `finally` steps of a `for` loop. */
  cleanup?: Block;
}

/** A route of a branch, or a lane of a parallel step. */
export interface Arm extends PartBase {
  type: "route" | "lane";
  parent: Step;
  body: Block;
}

/** Anything in a flow that can be selected: a step, a route or a lane. */
export type Part = Step | Arm;

/** A list of steps. The list may not exist in the text yet. */
export interface Block {
  path: Path;
  steps: Step[];
  /** True if the list is a `finally` or is inside one. */
  inFinally: boolean;
}

export interface Flow {
  text: string;
  /** The parse error, if the text is not valid YAML. The tree is then empty. */
  error?: string;
  fields: Fields;
  body: Block;
  cleanup: Block;
  /** All steps, routes and lanes in text order, with parents before their children. */
  parts: Part[];
}

/** A position where a step can be inserted. */
export interface InsertPosition {
  block: Block;
  index: number;
}

// The flow format's nesting limit. It also stops the recursion into a list that contains an alias of itself.
const maxDepth = 15;

export function readFlow(text: string): Flow {
  const { data, error } = parse(text);
  const parts: Part[] = [];
  const keys = new Set<string>();

  function uniqueKey(preferred: string, path: Path): string {
    const key = preferred && !keys.has(preferred) ? preferred : `@${path.join("/")}`;
    keys.add(key);
    return key;
  }

  function block(list: Data | undefined, path: Path, inFinally: boolean, depth: number): Block {
    const items = depth > maxDepth ? [] : listOf(list);
    return { path, inFinally, steps: items.map((item, i) => step(fieldsOf(item), [...path, i], inFinally, depth + 1)) };
  }

  function step(fields: Fields, path: Path, inFinally: boolean, depth: number): Step {
    const name = textOf(fields.get("id"));
    const kind = [...fields.keys()].find((key): key is Kind => kinds.includes(key as Kind)) ?? "unknown";
    const parent: Step = { type: "step", key: uniqueKey(name, path), name, path, fields, kind, arms: [] };
    parts.push(parent);

    function arm(type: Arm["type"], name: string, path: Path, fields: Fields, list: Data | undefined): Arm {
      const body = { path: type === "route" ? [...path, "steps"] : path, steps: [], inFinally };
      const arm: Arm = { type, key: uniqueKey(`${parent.key}/${name}`, path), name, path, fields, parent, body };
      parts.push(arm);
      arm.body = block(list, body.path, inFinally, depth);
      return arm;
    }

    if (kind === "branch") {
      const routes = listOf(fields.get(kind)).map(fieldsOf);
      parent.arms = routes.map((route, i) => arm("route", textOf(route.get("case")), [...path, kind, i], route, route.get("steps")));
    }
    if (kind === "parallel") {
      parent.arms = [...fieldsOf(fields.get(kind))].map(([lane, list]) => arm("lane", lane, [...path, kind, lane], new Map(), list));
    }
    if (kind === "for" || kind === "until") parent.body = block(fields.get("steps"), [...path, "steps"], inFinally, depth);
    if (kind === "for") parent.cleanup = block(fields.get("finally"), [...path, "finally"], true, depth);
    return parent;
  }

  const fields = fieldsOf(data);
  const body = block(fields.get("steps"), ["steps"], false, 0);
  const cleanup = block(fields.get("finally"), ["finally"], true, 0);
  return { text, error, fields, body, cleanup, parts };
}

export const blocksOf = (step: Step): Block[] => [...step.arms.map((arm) => arm.body), step.body ?? [], step.cleanup ?? []].flat();

/** Reports whether the flow always ends at this step, or inside it. */
export function endsFlow(step: Step): boolean {
  if (step.kind !== "branch") return step.kind === "end";
  return step.fields.get("on_error") !== "continue" && step.arms.length > 0 && step.arms.every((arm) => arm.body.steps.some(endsFlow));
}

/** Returns the innermost step, route or lane that contains a path. */
export const partAt = (flow: Flow, path: Path): Part | undefined => flow.parts.findLast((part) => startsWith(path, part.path));

/** Returns every position where a step can be inserted, from top to bottom and from left to right. */
export function insertPositions(flow: Flow): InsertPosition[] {
  const inside = (block: Block): InsertPosition[] => [
    { block, index: 0 },
    ...block.steps.flatMap((step, i) => [...blocksOf(step).flatMap(inside), ...(endsFlow(step) ? [] : [{ block, index: i + 1 }])]),
  ];
  return [flow.body, flow.cleanup].flatMap(inside);
}
