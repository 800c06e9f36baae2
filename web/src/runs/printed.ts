import type { TraceEvent } from "../api";

/** How many characters of an attempt's output the page keeps, and how many lines of those it shows. */
const maxKept = 32_000;
const maxLines = 200;

/** Returns a function that must see each event of a run, in order. It removes the text of output events that is too old to be shown. */
export function createOutputLimiter(): (event: TraceEvent) => void {
  const attempts = new Map<string | undefined, { events: TraceEvent[]; size: number }>();
  return (event) => {
    if (event.type === "step.started") attempts.delete(event.step);
    if (event.type !== "output" || !event.text) return;
    // A slice alone would keep the whole text in memory.
    if (event.text.length > maxKept) event.text = structuredClone(event.text.slice(-maxKept));
    const kept = attempts.get(event.step) ?? { events: [], size: 0 };
    attempts.set(event.step, kept);
    kept.events.push(event);
    kept.size += event.text.length;
    for (let oldest = kept.events[0]; oldest?.text && kept.size - oldest.text.length >= maxKept; oldest = kept.events[0]) {
      kept.size -= oldest.text.length;
      oldest.text = "";
      kept.events.shift();
    }
  };
}

// eslint-disable-next-line no-control-regex -- It matches a terminal's codes: a color or cursor code, a title or link, or a short code.
const escapeSequence = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*|[ -/]*[0-~]?)/g;

/** Removes color codes and control characters. Text after a carriage return replaces its line, as progress bars expect. */
export function withoutControls(printed: string): string {
  const lines = printed.replace(escapeSequence, "").split("\n");
  return lines.map((line) => (line.split("\r").findLast(Boolean) ?? "").replace(/[^\P{Cc}\t]/gu, "")).join("\n");
}

/** Returns the last lines of a command's output as plain text. It begins with … if there was more. */
export function lastLines(printed: string): string {
  const lines = withoutControls(printed).trimEnd().split("\n");
  if (lines.length <= maxLines && printed.length < maxKept) return lines.join("\n");
  return ["…", ...lines.slice(lines.length > 1 ? 1 : 0).slice(-maxLines)].join("\n");
}

export const lastLine = (printed: string) => withoutControls(printed.slice(-2000)).trimEnd().split("\n").at(-1)?.trim();
