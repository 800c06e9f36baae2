export interface TextRange {
  start: number;
  end: number;
}

/** Splits a text at the start and end of every range, and returns each piece with the ranges that cover it. */
export function splitByRanges<T extends TextRange>(text: string, ranges: readonly T[]): { start: number; text: string; covering: T[] }[] {
  const cuts = [...new Set([0, ...ranges.flatMap(({ start, end }) => [start, end])])].filter((cut) => cut < text.length).sort((a, b) => a - b);
  const starting = Map.groupBy(ranges, ({ start }) => start);
  let covering: T[] = [];
  return cuts.map((start, i) => {
    covering = [...covering, ...(starting.get(start) ?? [])].filter(({ end }) => end > start);
    return { start, text: text.slice(start, cuts[i + 1]), covering };
  });
}
