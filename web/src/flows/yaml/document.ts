// Parses YAML text, and finds the position of each entry in the text.

import { CST, isCollection, isMap, isNode, isScalar, Lexer, parseDocument } from "yaml";
import type { Document, Node, YAMLMap, YAMLSeq } from "yaml";

/** The keys and indexes that lead from the root of a document to a value. */
export type Path = readonly (string | number)[];

/** A YAML value with its aliases resolved. Every scalar is a string, exactly as it was written. */
export type Data = string | null | Data[] | Fields;
export type Fields = Map<string, Data>;

export type Collection = YAMLMap | YAMLSeq;

export interface Parsed {
  text: string;
  document: Document.Parsed;
  data: Data;
  /** The parse error, if the text is not valid YAML. */
  error?: string;
}

/** An item of a list, or a key of a map with its value. */
export interface Entry {
  key: string | number;
  /** The value's node, or null if the value is empty. */
  value: Node | null;
  /** The offset of the key or the dash. */
  start: number;
  /** The offset just after the colon or the dash. */
  afterIndicator: number;
  /** The offset just after the last character of the value. */
  end: number;
}

// The last three results are cached, because each edit parses the old and the new text several times.
const cache: Parsed[] = [];

export function parse(text: string): Parsed {
  const cached = cache.find((parsed) => parsed.text === text);
  if (cached) return cached;
  const document = parseDocument(text, { schema: "failsafe", merge: true, stringKeys: true, keepSourceTokens: true, prettyErrors: false });
  const parsed: Parsed = { text, document, data: null };
  try {
    if (document.errors[0]) throw document.errors[0];
    parsed.data = document.toJS({ mapAsMap: true, maxAliasCount: 10_000 }) as Data;
  } catch (error) {
    parsed.error = error instanceof Error ? error.message : String(error);
  }
  cache.unshift(parsed);
  cache.splice(3);
  return parsed;
}

export function dataAt(data: Data | undefined, path: Path): Data | undefined {
  for (const key of path) {
    if (data instanceof Map) data = data.get(String(key));
    else data = Array.isArray(data) && typeof key === "number" ? data[key] : undefined;
  }
  return data;
}

export const textOf = (data: Data | undefined): string => (typeof data === "string" ? data : "");
export const listOf = (data: Data | undefined): Data[] => (Array.isArray(data) ? data : []);
export const fieldsOf = (data: Data | undefined): Fields => (data instanceof Map ? data : new Map<string, Data>());

export const startsWith = (path: Path, prefix: Path): boolean => prefix.every((key, i) => key === path[i]);
export const samePath = (a: Path, b: Path): boolean => a.length === b.length && startsWith(a, b);

export function rangeOf(node: unknown): [start: number, end: number] {
  const [start = 0, end = 0] = (isNode(node) && node.range) || [];
  return [start, end];
}

export const isBlockScalar = (node: unknown): boolean => isScalar(node) && (node.type === "BLOCK_LITERAL" || node.type === "BLOCK_FOLDED");
export const isBlockCollection = (node: unknown): boolean => isCollection(node) && !node.flow;

export function entriesOf(text: string, collection: Collection): Entry[] {
  const entry = (key: string | number, node: unknown, start: number, afterIndicator: number): Entry => {
    const [from, to] = rangeOf(node);
    const value = isNode(node) && from < to ? node : null;
    return { key, value, start, afterIndicator, end: value ? endOf(text, value) : afterIndicator };
  };
  if (isMap(collection)) {
    return collection.items.map(({ key, value, srcToken }) => {
      const [start, end] = rangeOf(key);
      const colon = srcToken?.sep?.find((token) => token.type === "map-value-ind");
      return entry(isScalar(key) ? (key.source ?? "") : "", value, start, colon ? colon.offset + 1 : end);
    });
  }
  const items = collection.srcToken?.type === "block-seq" ? collection.srcToken.items : [];
  const dashes = items.flatMap((item) => item.start.filter((token) => token.type === "seq-item-ind"));
  return collection.items.map((item, i) => {
    const dash = dashes[i]?.offset;
    const [start] = rangeOf(item);
    return dash === undefined ? entry(i, item, start, start) : entry(i, item, dash, dash + 1);
  });
}

// Returns the offset where a node's content ends. The library's range for a block also includes the comments and blank
// lines after it.
function endOf(text: string, node: Node): number {
  const [start, end] = rangeOf(node);
  if (isCollection(node) && !node.flow) return entriesOf(text, node).at(-1)?.end ?? end;
  return isBlockScalar(node) ? start + text.slice(start, end).replace(/(\n *)+$/, "").length : end;
}

/** Returns the entry at a path, or undefined if the entry is missing or comes from an alias. */
export function entryAt({ text, document }: Parsed, path: Path): Entry | undefined {
  let entry: Entry | undefined;
  for (const key of path) {
    const node: unknown = entry ? entry.value : document.contents;
    entry = isCollection(node) ? entriesOf(text, node).find((each) => each.key === key) : undefined;
    if (!entry) break;
  }
  return entry;
}

export function collectionAt(parsed: Parsed, path: Path): Collection | undefined {
  const node = path.length ? entryAt(parsed, path)?.value : parsed.document.contents;
  return isCollection(node) ? node : undefined;
}

/** Returns the path of the innermost entry that contains an offset. */
export function pathAt({ text, document }: Parsed, offset: number): Path {
  const path: (string | number)[] = [];
  for (let node: unknown = document.contents; isCollection(node); ) {
    const entry: Entry | undefined = entriesOf(text, node).find((each) => each.start <= offset && offset <= each.end);
    if (!entry) break;
    path.push(entry.key);
    node = entry.value;
  }
  return path;
}

export interface Comment {
  offset: number;
  text: string;
}

export function commentsIn(text: string, from: number, to: number): Comment[] {
  const comments: Comment[] = [];
  if (!text.slice(from, to).includes("#")) return comments;
  let offset = 0;
  let inScalar = false;
  for (const token of new Lexer().lex(text)) {
    if (offset >= to) break;
    if (!inScalar && token.startsWith("#") && offset >= from) comments.push({ offset, text: token });
    if (token !== CST.SCALAR && token !== CST.DOCUMENT && token !== CST.FLOW_END) offset += token.length;
    inScalar = token === CST.SCALAR;
  }
  return comments;
}
