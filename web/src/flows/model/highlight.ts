export interface Stretch {
  start: number;
  end: number;
}

/** Splits a text at the start and end of every range, and returns each piece with the ranges that cover it. */
export function piecesOf<T extends Stretch>(text: string, stretches: readonly T[]): { start: number; text: string; covering: T[] }[] {
  const cuts = [...new Set([0, ...stretches.flatMap(({ start, end }) => [start, end])])].filter((cut) => cut < text.length).sort((a, b) => a - b);
  const starting = Map.groupBy(stretches, ({ start }) => start);
  let covering: T[] = [];
  return cuts.map((start, i) => {
    covering = [...covering, ...(starting.get(start) ?? [])].filter(({ end }) => end > start);
    return { start, text: text.slice(start, cuts[i + 1]), covering };
  });
}
