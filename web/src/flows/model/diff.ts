export interface DiffLine {
  change: "same" | "added" | "removed";
  text: string;
  /** The line number, from 1. It refers to the old text for a removed line, and otherwise to the new text. */
  number: number;
}

// If more lines than this have changed, the whole text is shown as replaced.
const maxDistance = 2000;

const linesOf = (text: string) => (text ? text.replace(/\n$/, "").split("\n") : []);

/** Compares two texts line by line. */
export function diffLines(before: string, after: string): DiffLine[] {
  const [a, b] = [linesOf(before), linesOf(after)];
  const lines: DiffLine[] = [];
  let [i, j] = [0, 0];
  for (const [x, y] of [...commonLines(a, b), [a.length, b.length] as const]) {
    for (; i < x; i++) lines.push({ change: "removed", text: a[i] ?? "", number: i + 1 });
    for (; j < y; j++) lines.push({ change: "added", text: b[j] ?? "", number: j + 1 });
    if (i < a.length) lines.push({ change: "same", text: a[i++] ?? "", number: ++j });
  }
  return lines;
}

/** The indexes in each text of the lines that they share. */
function commonLines(a: string[], b: string[]): (readonly [number, number])[] {
  // rounds[d][n] is how far into `a` one gets with d changes, of which n are removals.
  const rounds: number[][] = [];
  const arrival = (d: number, n: number) => {
    const [byAdding = -1, before = -2] = [rounds[d - 1]?.[n], rounds[d - 1]?.[n - 1]];
    return before + 1 > byAdding ? { x: before + 1, n: n - 1 } : { x: Math.max(byAdding, 0), n };
  };
  for (let d = 0; d <= maxDistance; d++) {
    const round: number[] = [];
    for (let n = 0; n <= d; n++) {
      let { x } = arrival(d, n);
      while (x < a.length && a[x] === b[x + d - 2 * n]) x++;
      round.push(x);
      if (x < a.length || x + d - 2 * n < b.length) continue;
      const common: [number, number][] = [];
      for (; d >= 0; x = rounds[--d]?.[n] ?? 0) {
        const from = arrival(d, n);
        while (x > from.x) common.push([--x, x + d - 2 * n]);
        n = from.n;
      }
      return common.reverse();
    }
    rounds.push(round);
  }
  return [];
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
