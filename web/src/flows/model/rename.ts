import { isPair, isScalar, visit } from "yaml";
import { dataAt, parse, rangeOf, textOf } from "../yaml/document.ts";
import type { Path } from "../yaml/document.ts";
import { splice } from "../yaml/lines.ts";
import { writeText } from "./changes.ts";

export const isId = (name: string): boolean => /^[a-z][a-z0-9_]{0,63}$/.test(name);

/** Changes a step's id, and updates every expression and `session` that refers to the step. */
export function renameStep(text: string, step: Path, id: string): string {
  const old = textOf(dataAt(parse(text).data, [...step, "id"]));
  const renamed = writeText(text, [...step, "id"], id);
  if (!isId(old)) return renamed;

  const reference = new RegExp(String.raw`((?<![\w.])(?:steps|previous)(?:\??\.|\[\\?["']))${old}(?!\w)`, "g");
  const inExpression = (source: string) => source.replace(reference, `$1${id}`);
  const edits: [from: number, to: number, source: string][] = [];
  visit(parse(renamed).document, {
    Scalar(position, node, ancestors) {
      const pair = ancestors.at(-1);
      const key = isPair(pair) && isScalar(pair.key) ? pair.key.source : undefined;
      if (position === "key" || key === "quote") return;
      const source = renamed.slice(...rangeOf(node));
      if (key === "session" && node.source === old) edits.push([...rangeOf(node), id]);
      else if (key === "if" || key === "until" || key === "for") edits.push([...rangeOf(node), inExpression(source)]);
      else if (source.includes("{{")) edits.push([...rangeOf(node), source.replace(/\{\{.*?\}\}/gs, inExpression)]);
    },
  });
  return edits.reduceRight((text, edit) => splice(text, ...edit), renamed);
}
