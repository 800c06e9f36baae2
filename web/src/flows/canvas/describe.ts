// Builds the labels and summaries that the canvas shows.

import { partAt } from "../model/tree.ts";
import type { Flow, InsertPosition, Part } from "../model/tree.ts";
import { textOf } from "../yaml/document.ts";
import type { Data } from "../yaml/document.ts";
import type { Strings } from "./strings";

const maxLength = 160;

/** Formats a value on one line. It reads only the beginning, because the value may be large or contain itself. */
export function formatOneLine(data: Data | undefined, depth = 0): string {
  if (typeof data === "string" || !data || depth > 2) return textOf(data).slice(0, maxLength).replace(/\s+/g, " ");
  if (Array.isArray(data)) return `[${data.slice(0, 8).map((item) => formatOneLine(item, depth + 1)).join(", ")}]`;
  return `{${[...data].slice(0, 8).map(([key, value]) => `${key}: ${formatOneLine(value, depth + 1)}`).join(", ")}}`;
}

/** Returns a short description of what a step does, or of a route's condition. */
export function summarise(part: Part, t: Strings): string {
  const field = (key: string) => formatOneLine(part.fields.get(key));
  if (part.type === "lane") return "";
  if (part.type !== "step") return part.fields.has("if") || part.fields.has("when") ? field("if") || field("when") : t.otherwise;
  const value = part.fields.get(part.kind);
  if (field("description")) return field("description");
  if (part.kind === "agent") return field("prompt");
  if (part.kind === "branch") return t.routes(part.arms.length);
  if (part.kind === "parallel") return t.join[field("join") === "any" ? "any" : "all"];
  return part.kind === "run" && Array.isArray(value) ? value.slice(0, 20).map(textOf).join(" ").slice(0, maxLength) : formatOneLine(value);
}

export function describePosition(flow: Flow, { block, index }: InsertPosition, t: Strings): string {
  const before = block.steps[index - 1];
  if (before) return t.after(before.name);
  const owner = partAt(flow, block.path);
  if (block.path.at(-1) === "finally") return t.inFinally(owner?.name);
  return owner ? t.firstIn(owner.name) : t.first;
}
