import { diffArrays } from "diff";
import type { DiffLine } from "../../diff/lines.ts";

// If more lines than this have changed, the whole text is shown as replaced.
const maxDistance = 2000;

const linesOf = (text: string) => (text ? text.replace(/\n$/, "").split("\n") : []);

/** Compares two texts line by line. */
export function diffLines(before: string, after: string): DiffLine[] {
  const [oldLines, newLines] = [linesOf(before), linesOf(after)];
  const changes = diffArrays(oldLines, newLines, { maxEditLength: maxDistance }) ?? [
    { value: oldLines, added: false, removed: true },
    { value: newLines, added: true, removed: false },
  ];
  let [oldNumber, newNumber] = [0, 0];
  return changes.flatMap(({ value, added, removed }) => value.map((text): DiffLine => {
    if (!added) oldNumber++;
    if (removed) return { change: "removed", text, number: oldNumber };
    return { change: added ? "added" : "same", text, number: ++newNumber };
  }));
}

/** Merges two edits of the same base text. It returns undefined if they change the same or adjacent lines. */
export function merge(base: string, mine: string, theirs: string): string | undefined {
  const hunks = [...hunksOf(base, mine), ...hunksOf(base, theirs)].sort((a, b) => b.from - a.from);
  const lines = linesOf(base);
  let below: Hunk | undefined;
  for (const hunk of hunks) {
    if (JSON.stringify(hunk) === JSON.stringify(below)) continue;
    if (below && hunk.to >= below.from) return undefined;
    lines.splice(hunk.from, hunk.to - hunk.from, ...hunk.lines);
    below = hunk;
  }
  return lines.map((line) => line + "\n").join("");
}

/** A change that replaces the lines from index `from` up to, but not including, index `to`. */
interface Hunk {
  from: number;
  to: number;
  lines: string[];
}

function hunksOf(before: string, after: string): Hunk[] {
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { change, text } of diffLines(before, after)) {
    if (change !== "same" && hunks.at(-1)?.to !== at) hunks.push({ from: at, to: at, lines: [] });
    if (change !== "added") at++;
    const hunk = hunks.at(-1);
    if (hunk && change === "added") hunk.lines.push(text);
    if (hunk && change === "removed") hunk.to = at;
  }
  return hunks;
}
