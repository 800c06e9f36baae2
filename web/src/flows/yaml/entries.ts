// Inserts and removes entries of YAML lists and maps, by whole lines.

import { collectionAt, commentsIn, entriesOf, entryAt, parse, rangeOf } from "./document.ts";
import type { Entry, Path } from "./document.ts";
import { columnAt, indentBy, indentOf, isBlank, isComment, lineAt, lineEnd, lineStart, splice } from "./lines.ts";
import { replaceValue, toBlockStyle } from "./values.ts";
import type { Span } from "./values.ts";
import { block } from "./format.ts";

/** Thrown when the text cannot be edited safely, for example because it uses an alias. The user must then edit the YAML by hand. */
export class UneditableError extends Error {}

function siblings(text: string, path: Path) {
  const node = collectionAt(parse(text), path);
  return {
    entries: node ? entriesOf(text, node) : [],
    inFlow: Boolean(node?.flow),
    oneLine: Boolean(node?.flow) && !text.slice(...rangeOf(node)).includes("\n"),
  };
}

/** Returns the offset of the first line after an entry. Comments below the entry belong to it if they are indented more. */
function endOfEntryLines(text: string, entry: Entry): number {
  let tail = lineEnd(text, entry.end) + 1;
  for (let next = tail; next < text.length; next = lineEnd(text, next) + 1) {
    const line = lineAt(text, next);
    if (isComment(line) && indentOf(line) > columnAt(text, entry.start)) tail = lineEnd(text, next) + 1;
    else if (!isBlank(line)) break;
  }
  return tail;
}

/** Returns the range of an entry's lines, including the comments directly above it. */
function spanOf(text: string, entry: Entry, previous?: Entry): Span {
  const bound = previous ? endOfEntryLines(text, previous) : 0;
  let head = lineStart(text, entry.start);
  while (head > bound && isComment(lineAt(text, head - 1))) head = lineStart(text, head - 1);
  return [head, endOfEntryLines(text, entry)];
}

/** Inserts an entry at an index of a list or map, which may be empty. `lines` must start in column 0. */
export function insertEntry(text: string, path: Path, index: number, lines: readonly string[]): string {
  text = toBlockStyle(text, path);
  const { entries } = siblings(text, path);
  const [first] = entries;
  if (!first) {
    const owner = entryAt(parse(text), path);
    if (owner) return replaceValue(text, owner, block(lines));
    if (path.length) throw new UneditableError();
    return text + lines.join("\n") + "\n";
  }
  const previous = entries[index - 1];
  const sibling = entries[Math.min(Math.max(index - 1, 0), entries.length - 2)];
  const gap = typeof first.key === "number" && sibling && isBlank(lineAt(text, endOfEntryLines(text, sibling))) ? "\n" : "";
  const added = lines.map((line) => indentBy(line, columnAt(text, first.start)) + "\n").join("");
  // Comments above the file's first key describe the whole file, so they stay at the top.
  const at = previous ? endOfEntryLines(text, previous) : path.length ? spanOf(text, first)[0] : lineStart(text, first.start);
  return splice(text, at, at, previous ? gap + added : added + gap);
}

/** Inserts `key: value` or an item inside {} or []. It returns undefined if the collection is in block style. */
export function insertInline(text: string, path: Path, index: number, added: string): string | undefined {
  const node = collectionAt(parse(text), path);
  if (!node?.flow) return undefined;
  const entries = entriesOf(text, node);
  const at = entries[index - 1]?.end ?? rangeOf(node)[0] + 1;
  return splice(text, at, at, index > 0 ? `, ${added}` : entries.length ? `${added}, ` : added);
}

function findEntry(text: string, path: Path) {
  const parent = path.slice(0, -1);
  const before = siblings(text, parent);
  if (before.inFlow && !before.oneLine) text = toBlockStyle(text, parent);
  const { entries, inFlow } = siblings(text, parent);
  const index = entries.findIndex((entry) => entry.key === path.at(-1));
  const entry = entries[index];
  if (!entry) throw new UneditableError();
  return { text, entry, inFlow, previous: entries[index - 1], next: entries[index + 1], owner: entryAt(parse(text), parent) };
}

type FoundEntry = ReturnType<typeof findEntry>;

function dropInline({ text, entry, previous, next }: FoundEntry): string {
  if (next) return splice(text, entry.start, next.start);
  return splice(text, previous?.end ?? entry.start, entry.end + (/^\s*,/.exec(text.slice(entry.end))?.[0].length ?? 0));
}

// Writes [] or {} if the last entry was removed, because an empty block would be parsed as null.
function markIfEmpty(text: string, { entry, previous, next, owner }: FoundEntry): string {
  if (previous ?? next ?? !owner) return text;
  return splice(text, owner.afterIndicator, owner.afterIndicator, typeof entry.key === "number" ? " []" : " {}");
}

/** Removes an entry with its comments, and returns its lines in the format that `insertEntry` takes. */
export function cutEntry(source: string, path: Path): { text: string; lines: string[] } {
  const found = findEntry(source, path);
  const { text, entry, previous, next } = found;
  if (found.inFlow) {
    return { text: dropInline(found), lines: [(typeof entry.key === "number" ? "- " : "") + text.slice(entry.start, entry.end)] };
  }
  let [from, to] = spanOf(text, entry, previous);
  const top = lineStart(text, entry.start);
  const above = text.slice(from, top).split("\n").slice(0, -1);
  const own = text.slice(top, to - 1).split("\n");
  const lines = [...above.map((line) => line.trimStart()), ...own.map((line) => indentBy(line, -columnAt(text, entry.start)))];

  const blankBelow = to < text.length && isBlank(lineAt(text, to));
  if (previous && isBlank(lineAt(text, from - 1)) && (blankBelow || !next)) from = lineStart(text, from - 1);
  else if (!previous && next && blankBelow) to = lineEnd(text, to) + 1;
  return { text: markIfEmpty(splice(text, from, to), found), lines };
}

/** Removes an entry, and leaves its comments in place. */
export function dropEntry(source: string, path: Path): string {
  const found = findEntry(source, path);
  if (found.inFlow) return dropInline(found);
  const { text, entry } = found;
  const column = columnAt(text, entry.start);
  const tail = endOfEntryLines(text, entry);
  const comments = commentsIn(text, entry.start, tail).map((comment) => indentBy(comment.text, column) + "\n");
  const rest = comments.join("") + text.slice(tail);
  // The first key of a list item is on the same line as the dash. In that case the next line moves up beside the dash.
  const prefix = text.slice(lineStart(text, entry.start), entry.start);
  const kept = isBlank(prefix) ? text.slice(0, entry.start - column) + rest : text.slice(0, entry.start) + rest.trimStart();
  return markIfEmpty(kept, found);
}
