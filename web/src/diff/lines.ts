export interface DiffLine {
  /** A note is not a line of the text, but a remark of git's, such as the heading of a hunk. */
  change: "same" | "added" | "removed" | "note";
  text: string;
  /** The line number, from 1. It refers to the old text for a removed line, and otherwise to the new text. A note has 0. */
  number: number;
}

/** Reads the hunks of one file, in git's unified format. */
export function parseHunks(hunks: string): DiffLine[] {
  let [oldNumber, newNumber] = [0, 0];
  return hunks.split("\n").slice(0, -1).map((line) => {
    const text = line.slice(1).replace(/\r$/, "");
    switch (line[0]) {
      case "+":
        return { change: "added", text, number: newNumber++ };
      case "-":
        return { change: "removed", text, number: oldNumber++ };
      case " ":
        oldNumber++;
        return { change: "same", text, number: newNumber++ };
    }
    const heading = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (heading) [oldNumber, newNumber] = [Number(heading[1]), Number(heading[2])];
    return { change: "note", text: line, number: 0 };
  });
}

/** Unchanged lines that are not shown. `start` is the index of the first. */
export interface Fold {
  start: number;
  count: number;
}

const contextLines = 3;

/** Replaces the lines that are far from any change with folds, except those that start at an index in `unfolded`. */
export function foldLines(lines: DiffLine[], unfolded: number[]): (DiffLine | Fold)[] {
  const isFar = lines.map((_, i) => lines.slice(Math.max(0, i - contextLines), i + contextLines + 1).every((line) => line.change === "same"));
  const parts: (DiffLine | Fold)[][] = [];
  for (let start = 0, end = 0; start < lines.length; start = end) {
    while (end < lines.length && isFar[end] === isFar[start]) end++;
    parts.push(isFar[start] && end - start > 1 && !unfolded.includes(start) ? [{ start, count: end - start }] : lines.slice(start, end));
  }
  return parts.flat();
}
