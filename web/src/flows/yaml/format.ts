// Formats values as YAML that this page and the server parse in the same way.

import { isScalar } from "yaml";
import { isBlockCollection, isBlockScalar, parse } from "./document.ts";
import { indentBy } from "./lines.ts";

/** A formatted value. `head` follows the key on the same line. `body` has the lines below, indented relative to the key. */
export interface FormattedValue {
  head: string;
  body: string[];
  /** True if the value can be written inside [] or {}. */
  inline: boolean;
}

export const block = (lines: readonly string[]): FormattedValue => ({ head: "", body: lines.map((line) => indentBy(line, 2)), inline: false });

const unprintable = /[^\n\P{Cc}]|[\p{Cs}\p{Noncharacter_Code_Point}\u2028\u2029\ufeff]/u;
// Besides YAML's own syntax, the server refuses unquoted list items with a character that looks like a mistyped comma.
const unsafeInFlow = /[,:#[\]{};|，、；]/;
const nonStringScalar = /^(true|false|null|yes|no|on|off|\.inf|\.nan|[\d._eE+-]+|0[xob].*)$/i;

/** Formats a string on one line. It adds quotes only if they are needed, or if the replaced value had quotes. */
export function quote(text: string, inFlow = false, replaces?: unknown): string {
  const style = isScalar(replaces) ? replaces.type : undefined;
  const oneLine = !text.includes("\n") && !unprintable.test(text);
  const plain = /^[\p{L}\d_/]/u.test(text) && !/:\s|\s#|[\s:]$|\{\{|[^\S ]/.test(text) && !nonStringScalar.test(text) && !(inFlow && unsafeInFlow.test(text));
  if (oneLine && plain && !style?.startsWith("QUOTE")) return text;
  if (oneLine && !text.includes("'") && (style === "QUOTE_SINGLE" || /["\\]/.test(text))) return `'${text}'`;
  const escape = (character: string) => "\\U" + (character.codePointAt(0) ?? 0).toString(16).padStart(8, "0");
  return JSON.stringify(text).replace(new RegExp(unprintable, "gu"), escape);
}

/** Formats a multi-line string as a | block. It returns undefined if a block cannot represent the string exactly. */
export function literalBlock(text: string): FormattedValue | undefined {
  if (!text.includes("\n") || unprintable.test(text) || /^\s|\n\n$|\n[^\S\n]+(\n|$)/.test(text)) return undefined;
  return { ...block(text.replace(/\n$/, "").split("\n")), head: text.endsWith("\n") ? "|" : "|-" };
}

/** Wraps YAML source that the user typed, without reformatting it. */
export function verbatim(yaml: string): FormattedValue {
  const lines = yaml.replace(/^\s*\n|\s+$/g, "").split("\n");
  const node = parse(yaml).document.contents;
  const head = lines[0]?.trim() ?? "";
  if (isBlockScalar(node) && /^[|>]/.test(head)) return { head, body: lines.slice(1), inline: false };
  if (isBlockCollection(node) || lines.length > 1) return block(lines);
  return { head, body: [], inline: !head.includes("#") && !(isScalar(node) && node.type === "PLAIN" && /[,:[\]{}]/.test(head)) };
}
