// Helpers for offsets, lines and indentation. The server converts all line endings to LF.

export const lineStart = (text: string, offset: number): number => (offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1);

export function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset);
  return end < 0 ? text.length : end;
}

export const lineAt = (text: string, offset: number): string => text.slice(lineStart(text, offset), lineEnd(text, offset));
export const columnAt = (text: string, offset: number): number => offset - lineStart(text, offset);
export const indentOf = (line: string): number => line.length - line.replace(/^ +/, "").length;
export const isBlank = (line: string): boolean => line.trim() === "";
export const isComment = (line: string): boolean => line.trimStart().startsWith("#");

export const splice = (text: string, from: number, to: number, insert = ""): string => text.slice(0, from) + insert + text.slice(to);

/** Adds `by` spaces of indentation to a line. A negative number removes up to that many spaces. */
export function indentBy(line: string, by: number): string {
  return by < 0 ? line.slice(Math.min(-by, indentOf(line))) : line && " ".repeat(by) + line;
}

export function dedent(lines: readonly string[]): string[] {
  const minIndent = lines.reduce((minIndent, line) => (isBlank(line) ? minIndent : Math.min(minIndent, indentOf(line))), Infinity);
  return lines.map((line) => indentBy(line, -minIndent));
}

/** Converts a line and column from the server to an offset. The server counts from 1, and counts columns in code points. */
export function offsetOf(text: string, line: number, column: number): number {
  let start = 0;
  for (let n = 1; n < line && start < text.length; n++) start = lineEnd(text, start) + 1;
  const before = Array.from(text.slice(start, lineEnd(text, start))).slice(0, column - 1);
  return Math.min(start + before.join("").length, text.length);
}
