// Renames a part of a flow, together with everything that refers to it.

import { type Data, dataAt, entryAt, parse, type Path, rangeOf, textOf } from "../yaml/document.ts";
import { renameKey } from "../yaml/edit.ts";
import { splice } from "../yaml/lines.ts";
import { writeText } from "./changes.ts";
import { type Prefix, renameCompared, renameField, type Rewrite } from "./references.ts";
import type { Arm } from "./tree.ts";

export const isId = (name: string): boolean => /^[a-z][a-z0-9_]{0,63}$/.test(name);

/** Yields the path of every string. `seen` stops at a collection that an alias repeats. */
function* stringPaths(data: Data, path: Path = [], seen = new Set<Data>()): Generator<Path> {
  if (typeof data === "string") yield path;
  else if (data && !seen.has(data)) for (const [key, value] of data.entries()) yield* stringPaths(value, [...path, key], seen.add(data));
}

/** Applies `change` to every string of a flow. A string keeps its layout, unless the change needs other quotes. */
function changeStrings(text: string, change: (value: string, key: unknown) => string): string {
  for (const path of stringPaths(parse(text).data)) {
    const parsed = parse(text);
    const old = textOf(dataAt(parsed.data, path));
    const wanted = change(old, path.at(-1));
    if (wanted === old) continue;
    const range = rangeOf(entryAt(parsed, path)?.value);
    const inPlace = splice(text, ...range, change(text.slice(...range), path.at(-1)));
    text = dataAt(parse(inPlace).data, path) === wanted ? inPlace : writeText(text, path, wanted);
  }
  return text;
}

function rewriteExpressions(text: string, rewrite: Rewrite): string {
  return changeStrings(text, (value, key) => {
    if (key === "quote") return value;
    const isExpression = key === "if" || key === "until" || key === "for";
    return isExpression ? rewrite(value) : value.replace(/\{\{.*?\}\}/gs, rewrite);
  });
}

/** Updates the expressions that read the field `old` of the value at `prefix`, as in input.old. */
export const followField = (text: string, prefix: Prefix, old: string, name: string): string => rewriteExpressions(text, renameField(prefix, old, name));

/** Changes a step's id, and updates every expression and `session` that refers to the step. */
export function renameStep(text: string, step: Path, id: string): string {
  const old = textOf(dataAt(parse(text).data, [...step, "id"]));
  const renamed = writeText(text, [...step, "id"], id);
  if (!isId(old)) return renamed;
  return changeStrings(followField(renamed, ["steps"], old, id), (value, key) => (key === "session" && value === old ? id : value));
}

/** Renames a route and the comparisons with its case, or a lane and the references to its output. */
export function renameArm(text: string, arm: Arm, name: string): string {
  const output = ["steps", arm.parent.name, "output"];
  if (arm.type === "lane") return followField(renameKey(text, arm.path, name), output, arm.name, name);
  return rewriteExpressions(writeText(text, [...arm.path, "case"], name), renameCompared(output, arm.name, name));
}
