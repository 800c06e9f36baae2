// The editor's operations on a flow. Each operation returns a new YAML text.

import { dataAt, fieldsOf, listOf, parse, type Path, samePath, startsWith } from "../yaml/document.ts";
import { insert, type KeyPlacer, move, remove, renameKey, reorder, setText, setYaml, shiftPath, unset } from "../yaml/edit.ts";
import { quote } from "../yaml/format.ts";
import { type Arm, type Flow, type InsertPosition, insertPositions, type Kind, type Part, type Step } from "./tree.ts";

/** The result of an operation: the new text, and the path of the step, route or lane to select. */
export interface Change {
  text: string;
  select?: Path;
}

// The order in which new keys are inserted: first names, then settings, then nested steps.
const keyOrder = `id case name description inputs outputs project resources limits agent run set for until approve ask send git message use end if when judge
  prompt with join as max concurrency to by dir env stdin attach keep schema model effort mode effects session sandbox timeout retry backoff repeatable on_interrupt
  on_item_error checkout on_error file quote source branch parallel steps finally output`.split(/\s+/);

// In these maps the user chooses the keys, so keyOrder does not apply.
const userKeyedMaps = ["env", "with", "resources", "parallel", "properties"];

const placeInKeyOrder: KeyPlacer = (key, keys, parent) => {
  if (!keyOrder.includes(key) || userKeyedMaps.includes(String(parent.at(-1)))) return keys.length;
  const later = keys.findIndex((other, i) => keyOrder.indexOf(other) > keyOrder.indexOf(key) && (i > 0 || typeof parent.at(-1) !== "number"));
  return later < 0 ? keys.length : later;
};

export const writeText = (text: string, path: Path, value: string): string => setText(text, path, value, placeInKeyOrder);
export const writeYaml = (text: string, path: Path, yaml: string): string => setYaml(text, path, yaml, placeInKeyOrder);

/** Removes a key. If it was the last entry of an optional collection such as `env`, the collection is removed too. */
export function clear(text: string, path: Path): string {
  const parent = path.slice(0, -1);
  const collection = dataAt(parse(text).data, parent);
  const optional = ["env", "with", "resources", "limits", "source", "by"].includes(String(parent.at(-1))) && !userKeyedMaps.includes(String(parent.at(-2)));
  const isLastEntry = fieldsOf(collection).size + listOf(collection).length === 1 && dataAt(collection, path.slice(-1)) !== undefined;
  return unset(text, optional && isLastEntry ? parent : path);
}

export function unusedName(preferred: string, taken: Iterable<string>): string {
  const names = new Set(taken);
  let name = preferred;
  for (let n = 2; names.has(name); n++) name = `${preferred}_${n}`;
  return name;
}

const defaultIds: Partial<Record<Kind, string>> = { set: "value", for: "each", until: "repeat", run: "command" };

function stepTemplate(kind: Kind, value: string): string[] {
  switch (kind) {
    case "agent":
      return [`agent: ${quote(value)}`, 'prompt: ""'];
    case "branch":
      return ["branch:", "  - case: first", '    if: ""', "    steps: []", "  - case: otherwise", "    steps: []"];
    case "parallel":
      return ["parallel:", "  lane: []", "  lane_2: []"];
    case "for":
      return ['for: ""', "steps: []"];
    case "until":
      return ['until: ""', "max: 3", "steps: []"];
    default:
      return [`${kind}: ${quote(value)}`];
  }
}

/** Adds a step with its required keys. `value` is the name of the step's agent or sub-flow. */
export function addStep(flow: Flow, { block, index }: InsertPosition, kind: Kind, value = ""): Change {
  const preferred = kind === "use" && /^[a-z]/.test(value) ? value.replace(/[^a-z0-9]/g, "_").slice(0, 56) : (defaultIds[kind] ?? kind);
  const id = unusedName(preferred, flow.parts.flatMap((part) => (part.type === "step" ? part.name : [])));
  const lines = [`- id: ${id}`, ...stepTemplate(kind, value).map((line) => "  " + line)];
  return { text: insert(flow.text, block.path, index, lines, placeInKeyOrder), select: [...block.path, index] };
}

/** Adds a lane to a parallel step, or a route to a branch. A new route goes before the default route. */
export function addArm(flow: Flow, step: Step): Change {
  const name = unusedName(step.kind === "parallel" ? "lane" : "route", step.arms.map((arm) => arm.name));
  if (step.kind === "parallel") {
    const select = [...step.path, "parallel", name];
    return { text: writeYaml(flow.text, select, "[]"), select };
  }
  const final = step.arms.at(-1)?.fields;
  const index = step.arms.length - (final && !final.has("if") && !final.has("when") ? 1 : 0);
  const lines = [`- case: ${name}`, `  ${step.fields.has("judge") ? "when" : "if"}: ""`, "  steps: []"];
  return { text: insert(flow.text, [...step.path, "branch"], index, lines), select: [...step.path, "branch", index] };
}

// Removes the list if it is an empty `finally`.
function removeEmptyFinally(text: string, list: Path): string {
  return list.at(-1) === "finally" && list.at(-2) !== "parallel" && listOf(dataAt(parse(text).data, list)).length === 0 ? unset(text, list) : text;
}

export function removePart(flow: Flow, part: Part): Change {
  return { text: removeEmptyFinally(remove(flow.text, part.path), part.path.slice(0, -1)) };
}

/** Reports whether a step can move to a position. It cannot move to where it is or into itself, and `end` cannot move into `finally`. */
export function canMove(step: Step, { block, index }: InsertPosition): boolean {
  const isSamePosition = samePath(step.path, [...block.path, index]) || samePath(step.path, [...block.path, index - 1]);
  return !isSamePosition && !startsWith(block.path, step.path) && !(step.kind === "end" && block.inFinally);
}

export function moveStep(flow: Flow, step: Step, { block, index }: InsertPosition): Change {
  const { text, path } = move(flow.text, step.path, block.path, index, placeInKeyOrder);
  const sourceList = shiftPath(step.path.slice(0, -1), path, 1);
  return { text: removeEmptyFinally(text, sourceList), select: path };
}

export function moveArm(flow: Flow, arm: Arm, index: number): Change {
  if (arm.type === "lane") return { text: reorder(flow.text, arm.path, index), select: arm.path };
  const { text, path } = move(flow.text, arm.path, arm.path.slice(0, -1), index > Number(arm.path.at(-1)) ? index + 1 : index);
  return { text, select: path };
}

/**
 * Returns a function that moves a part by one position, or undefined if it cannot move. A step enters and leaves nested
 * lists on its way.
 */
export function moveByOne(flow: Flow, part: Part, by: -1 | 1): (() => Change) | undefined {
  if (part.type !== "step") {
    const index = part.parent.arms.indexOf(part) + by;
    return part.parent.arms[index] && (() => moveArm(flow, part, index));
  }
  const places = insertPositions(flow);
  const currentIndex = places.findLastIndex(({ block, index }) => samePath(block.path, part.path.slice(0, -1)) && index <= Number(part.path.at(-1)));
  const candidates = by < 0 ? places.slice(0, currentIndex + 1).reverse() : places.slice(currentIndex + 1);
  const place = candidates.find((each) => canMove(part, each) && (each.block.steps.length > 0 || each.block.path.at(-1) !== "finally"));
  return place && (() => moveStep(flow, part, place));
}

/** Sets or removes a branch's judge, and renames the key of each condition: `when` with a judge, and `if` without. */
export function setJudge(flow: Flow, step: Step, judge: string): string {
  const [from, to] = judge ? ["if", "when"] : ["when", "if"];
  let text = judge ? writeText(flow.text, [...step.path, "judge"], judge) : flow.text;
  for (const key of judge ? [] : ["judge", "prompt", "retry", "backoff", "repeatable", "on_interrupt"]) text = unset(text, [...step.path, key]);
  for (const { fields, path } of step.arms) {
    if (fields.has(from) && !fields.has(to)) text = renameKey(text, [...path, from], to);
  }
  return text;
}
