// Edits YAML text in place, and changes as few characters as possible. Each edit is also applied to the parsed data. If
// the two results differ, the edit throws an UneditableError.
//
// The yaml library parses, but its own writer reformats: with no edit at all, it changed 30 of 30 flows from
// randomFlow.

import { collectionAt, dataAt, entriesOf, entryAt, fieldsOf, listOf, parse, rangeOf, startsWith } from "./document.ts";
import type { Data, Path } from "./document.ts";
import { cutEntry, dropEntry, insertEntry, insertInline, UneditableError } from "./entries.ts";
import { columnAt, indentOf, isComment, lineEnd, splice } from "./lines.ts";
import { replaceValue, toBlockStyle, valueSpan } from "./values.ts";
import { block, literalBlock, quote, verbatim } from "./format.ts";
import type { FormattedValue } from "./format.ts";

/** Returns the index at which a new key is inserted among a map's keys. */
export type KeyPlacer = (key: string, keys: string[], parent: Path) => number;

const appendKey: KeyPlacer = (_, keys) => keys.length;

/** Sets a string value. Missing parent maps are created, and an index just past the end of a list appends an item. */
export function setText(text: string, path: Path, value: string, placeKey = appendKey): string {
  return verifiedEdit(text, path, (data) => withValue(data, path, value), (text) => {
    const parsed = parse(text);
    const entry = entryAt(parsed, path);
    const inFlow = Boolean(collectionAt(parsed, path.slice(0, -1))?.flow);
    const quoted = { head: quote(value, inFlow, entry?.value), body: [], inline: true };
    // Do not write a | block above an indented comment, because the comment would become part of the block.
    const below = entry ? (/\n.*\S.*/.exec(text.slice(lineEnd(text, entry.end)))?.[0].slice(1) ?? "") : "";
    const hasIndentedComment = entry && isComment(below) && indentOf(below) > columnAt(text, entry.start);
    return writeValue(text, path, hasIndentedComment ? quoted : (literalBlock(value) ?? quoted), placeKey);
  });
}

/** Sets a value from YAML source. It replaces the text that `readYaml` returns for the same path. */
export function setYaml(text: string, path: Path, yaml: string, placeKey = appendKey): string {
  const { data, error } = parse(yaml.trimEnd() + "\n");
  if (error) throw new UneditableError(error);
  return verifiedEdit(text, path, (old) => withValue(old, path, data), (text) => writeValue(text, path, verbatim(yaml), placeKey, true));
}

/** Removes a key or a list item, and keeps all comments. */
export function unset(text: string, path: Path): string {
  if (dataAt(parse(text).data, path) === undefined) return text;
  return verifiedEdit(text, path, (data) => without(data, path), (text) => dropEntry(text, path));
}

/** Removes a key or a list item, together with the comments inside it and directly above it. */
export function remove(text: string, path: Path): string {
  return verifiedEdit(text, path, (data) => without(data, path), (text) => cutEntry(text, path).text);
}

/** Inserts a list item, and creates the list if necessary. `lines` is the item's text, starting with its dash. */
export function insert(text: string, list: Path, index: number, lines: readonly string[], placeKey = appendKey): string {
  const item = listOf(parse(lines.join("\n")).data)[0] ?? null;
  return verifiedEdit(text, list, (data) => withItem(data, list, index, item), (text) => writeItem(text, list, index, lines, placeKey));
}

/** Moves a list item with its comments. `list` and `index` refer to the text before the move. */
export function move(text: string, from: Path, list: Path, index: number, placeKey = appendKey): { text: string; path: Path } {
  const path = shiftPath([...list, index], from, -1);
  const [target, at] = [path.slice(0, -1), Number(path.at(-1))];
  const expected = (data: Data) => withItem(without(data, from), target, at, dataAt(data, from) ?? null);
  text = verifiedEdit(text, from, expected, (text) => {
    const cut = cutEntry(text, from);
    return writeItem(cut.text, target, at, cut.lines, placeKey);
  });
  return { text, path };
}

/** Moves a key to another index in its map. */
export function reorder(text: string, path: Path, index: number): string {
  return verifiedEdit(text, path, (data) => data, (text) => {
    const cut = cutEntry(text, path);
    return insertEntry(cut.text, path.slice(0, -1), index, cut.lines);
  });
}

export function renameKey(text: string, path: Path, name: string): string {
  const parent = path.slice(0, -1);
  const expected = (data: Data) => withValue(without(data, path), [...parent, name], dataAt(data, path) ?? null);
  return verifiedEdit(text, path, expected, (text) => {
    const entry = entryAt(parse(text), path);
    if (!entry) throw new UneditableError();
    return splice(text, entry.start, entry.afterIndicator, quote(name, true) + ":");
  });
}

/** Returns what `path` becomes when a list item is inserted at `item` (`by` is 1) or removed from there (`by` is -1). */
export function shiftPath(path: Path, item: Path, by: 1 | -1): Path {
  const depth = item.length - 1;
  const index = path[depth];
  const firstShifted = Number(item[depth]) + (by < 0 ? 1 : 0);
  const shifts = startsWith(path, item.slice(0, depth)) && typeof index === "number" && index >= firstShifted;
  return shifts ? path.with(depth, index + by) : path;
}

function writeValue(text: string, path: Path, value: FormattedValue, placeKey: KeyPlacer, keepsComments = false): string {
  const parent = path.slice(0, -1);
  const old = entryAt(parse(text), path);
  const isMultiline = old && (!old.value || text.slice(...rangeOf(old.value)).includes("\n"));
  if (!value.inline || isMultiline) text = toBlockStyle(text, parent);

  const parsed = parse(text);
  const entry = entryAt(parsed, path);
  if (entry) return replaceValue(text, entry, value, keepsComments ? valueSpan(text, entry) : undefined);

  const key = path.at(-1) ?? "";
  const name = typeof key === "number" ? "" : quote(key, true) + ":";
  const lines = [`${name || "-"} ${value.head}`.trimEnd(), ...value.body];
  const owner = collectionAt(parsed, parent);
  if (!owner && parent.length) return writeValue(text, parent, block(lines), placeKey);

  const index = typeof key === "number" ? key : placeKey(key, owner ? entriesOf(text, owner).map((each) => String(each.key)) : [], parent);
  return (value.inline && insertInline(text, parent, index, `${name} ${value.head}`.trimStart())) || insertEntry(text, parent, index, lines);
}

function writeItem(text: string, list: Path, index: number, lines: readonly string[], placeKey: KeyPlacer): string {
  if (!entryAt(parse(text), list)) text = writeValue(text, list, verbatim("[]"), placeKey);
  return insertEntry(text, list, index, lines);
}

function verifiedEdit(text: string, path: Path, expect: (data: Data) => Data, edit: (text: string) => string): string {
  const before = parse(text);
  if (before.error) throw new UneditableError(before.error);
  const endsWithNewline = text === "" || text.endsWith("\n");
  const edited = edit(endsWithNewline ? text : text + "\n");
  const after = parse(edited);
  // Skip the comparison for an anchored value, because the change is meant to affect its aliases too.
  const anchored = path.some((_, depth) => entryAt(before, path.slice(0, depth + 1))?.value?.anchor);
  if (after.error ?? (!anchored && !equal(after.data, expect(before.data)))) throw new UneditableError(after.error);
  return edited;
}

function equal(a: Data | undefined, b: Data | undefined): boolean {
  if (a instanceof Map) return b instanceof Map && a.size === b.size && [...a].every(([key, value]) => b.has(key) && equal(value, b.get(key)));
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  return (a ?? "") === (b ?? "");
}

function withValue(data: Data | undefined, [key, ...rest]: Path, value: Data): Data {
  if (key === undefined) return value;
  const inner = withValue(dataAt(data, [key]), rest, value);
  return typeof key === "number" ? listOf(data).toSpliced(key, 1, inner) : new Map(fieldsOf(data)).set(key, inner);
}

function withItem(data: Data, list: Path, index: number, item: Data): Data {
  return withValue(data, list, listOf(dataAt(data, list)).toSpliced(index, 0, item));
}

function without(data: Data, path: Path): Data {
  const [parent, key] = [path.slice(0, -1), path.at(-1)];
  const owner = dataAt(data, parent);
  return withValue(data, parent, typeof key === "number" ? listOf(owner).toSpliced(key, 1) : new Map([...fieldsOf(owner)].filter(([name]) => name !== key)));
}
