// Reads and replaces the value of one entry, without changing the text around it.

import { isCollection, isMap } from "yaml";
import { collectionAt, commentsIn, entriesOf, entryAt, isBlockCollection, isBlockScalar, parse, rangeOf } from "./document.ts";
import type { Collection, Entry, Path } from "./document.ts";
import { columnAt, dedent, indentBy, indentOf, lineAt, lineEnd, lineStart, splice } from "./lines.ts";
import { block } from "./format.ts";
import type { FormattedValue } from "./format.ts";

export type Span = readonly [from: number, to: number];

/** Returns the range of the text that a form shows as an entry's value. */
export function valueSpan(text: string, entry: Entry): Span {
  const [start] = entry.value ? rangeOf(entry.value) : [entry.end];
  if (!isBlockCollection(entry.value)) return [start, entry.end];
  return [Math.min(start, lineEnd(text, entry.afterIndicator) + 1), lineEnd(text, entry.end)];
}

/** Returns the YAML source of the value at a path, with its comments and without its indentation. */
export function readYaml(text: string, path: Path): string {
  const entry = entryAt(parse(text), path);
  if (!entry) return "";
  const span = valueSpan(text, entry);
  const [first = "", ...rest] = text.slice(...span).split("\n");
  if (isBlockCollection(entry.value)) return dedent([indentBy(first, columnAt(text, span[0])), ...rest]).join("\n");
  return [first, ...(isBlockScalar(entry.value) ? rest.map((line) => indentBy(line, -columnAt(text, entry.start))) : dedent(rest))].join("\n");
}

/**
 * Replaces an entry's value. Comments in the old value move to the key's line or above it. Comments inside `keptRange`
 * are skipped, because the new value already contains them.
 */
export function replaceValue(text: string, entry: Entry, value: FormattedValue, keptRange: Span = [0, 0]): string {
  const [from, to] = rangeOf(entry.value);
  const simple = entry.value && !isBlockCollection(entry.value) && !isBlockScalar(entry.value);
  if (value.inline && simple && !text.slice(from, to).includes("\n")) return splice(text, from, to, value.head);

  const end = lineEnd(text, entry.end);
  const comments = commentsIn(text, entry.afterIndicator, end).filter(({ offset }) => offset < keptRange[0] || offset >= keptRange[1]);
  const anchor = entry.value?.anchor ? `&${entry.value.anchor}` : "";
  const column = columnAt(text, entry.start);
  const body = value.body.map((line) => indentBy(line, column));
  const afterDash = typeof entry.key === "number" && !anchor && !value.head;
  const head = afterDash ? [body.shift()?.trimStart()] : [anchor, value.head, comments.shift()?.text];
  const lines = [" " + head.filter(Boolean).join(" "), ...body];
  text = splice(text, entry.afterIndicator, end, lines.join("\n").replace(/^ (?=\n)/, ""));

  const indent = indentOf(lineAt(text, entry.start));
  const top = lineStart(text, entry.start);
  return splice(text, top, top, comments.map((comment) => indentBy(comment.text, indent) + "\n").join(""));
}

/** Converts each [] or {} collection along a path to block style, with one entry per line. */
export function toBlockStyle(text: string, path: Path): string {
  for (let depth = 0; depth <= path.length; depth++) {
    const parsed = parse(text);
    const node = collectionAt(parsed, path.slice(0, depth));
    if (!isCollection(node) || !node.flow || node.items.length === 0) continue;
    const entry = entryAt(parsed, path.slice(0, depth));
    const lines = blockLines(text, node);
    text = entry ? replaceValue(text, entry, block(lines), rangeOf(node)) : splice(text, ...rangeOf(node), lines.join("\n"));
  }
  return text;
}

function blockLines(text: string, node: Collection): string[] {
  const lines: string[] = [];
  const [start, end] = rangeOf(node);
  let done = start;
  const commentsUpTo = (offset: number) => {
    for (const comment of commentsIn(text, done, offset)) {
      const isTrailing = lines.length > 0 && comment.offset < lineEnd(text, done);
      lines.push(isTrailing ? `${lines.pop() ?? ""} ${comment.text}` : comment.text);
    }
  };
  for (const entry of entriesOf(text, node)) {
    commentsUpTo(entry.start);
    const [first = "", ...rest] = text.slice(entry.afterIndicator, entry.end).replace(/^ +/, "").split("\n");
    const prefix = isMap(node) ? text.slice(entry.start, entry.afterIndicator).replace(/:?$/, ":") : "-";
    lines.push(first ? `${prefix} ${first}` : prefix, ...dedent(rest).map((line) => indentBy(line, 2)));
    done = entry.end;
  }
  commentsUpTo(end);
  return lines;
}
