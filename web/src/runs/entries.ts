import type { Step, TraceEvent } from "../api";

/** A row of the timeline. It is a single event, consecutive text events joined together, or a start event merged with its end event. */
export interface Entry extends TraceEvent {
  /** The end time, for an entry that has a duration. */
  until?: string;
  /** True while the entry is in progress. */
  open?: boolean;
  /** For an attempt of a run step, the end of what its command has printed. It may hold control codes. */
  printed?: string;
}

/** Returns the span that an event begins or ends. The key identifies the span within its step, and is "" for the step's attempt. */
function spanOf({ type, id }: TraceEvent): { key: string; begins: boolean } | undefined {
  const [subject, verb] = type.split(".");
  if (subject !== "step" && subject !== "tool" && subject !== "question") return undefined;
  return { key: subject === "step" ? "" : `${subject} ${id}`, begins: verb === "started" || verb === "asked" };
}

export function toEntries(events: TraceEvent[]): Entry[] {
  const entries: Entry[] = [];
  const latest = new Map<string | undefined, Entry>();
  /** The spans that have not ended, by step and then by span key. */
  const openSpans = new Map<string | undefined, Map<string, Entry>>();

  for (const event of events) {
    if (event.type === "output") {
      const attempt = event.text ? openSpans.get(event.step)?.get("") : undefined;
      if (attempt) attempt.printed = (attempt.printed ?? "") + event.text;
      continue;
    }
    if (event.type === "step.attached") {
      entries.push({ ...event }); // The attempt, its tool calls and its text go on.
      continue;
    }
    const previous = latest.get(event.step);
    if (event.type === "text.retracted") {
      if (previous?.type === "text") entries.splice(entries.indexOf(previous), 1); // It comes again as a thought.
      latest.delete(event.step);
      continue;
    }
    if (previous?.type === event.type && (event.type === "text" || event.type === "thought")) {
      previous.text = (previous.text ?? "") + (event.text ?? "");
      previous.until = event.at;
      continue;
    }
    const span = spanOf(event);
    const spans = openSpans.get(event.step);
    const startEntry = span && !span.begins ? spans?.get(span.key) : undefined;
    const merges = startEntry && /\.(ended|closed)$/.test(event.type);
    if (span && startEntry) {
      spans?.delete(span.key);
      const outcome = merges ? event : { status: event.type === "step.retrying" ? "failed" : "interrupted" };
      Object.assign(startEntry, outcome, { seq: startEntry.seq, at: startEntry.at, type: startEntry.type, until: event.at, open: false });
    }
    if (span?.key === "" && spans) {
      // When an attempt ends, its unfinished tool calls are marked as cancelled.
      for (const orphan of spans.values()) Object.assign(orphan, { status: "cancelled", until: event.at, open: false });
      openSpans.delete(event.step);
    }
    if (spans && event.type.startsWith("question.")) {
      const waits = event.type === "question.asked" || [...spans.values()].some((other) => other.type === "question.asked");
      Object.assign(spans.get("") ?? {}, { status: waits ? "waiting" : "running" });
    }
    if (merges) {
      latest.delete(event.step);
      continue;
    }
    const entry: Entry = { ...event };
    if (span?.begins) {
      Object.assign(entry, { open: true, status: event.type === "question.asked" ? "open" : "running" });
      openSpans.set(event.step, (openSpans.get(event.step) ?? new Map<string, Entry>()).set(span.key, entry));
    }
    latest.set(event.step, entry);
    entries.push(entry);
  }
  return entries;
}

const statusAfter: Record<string, Step["status"]> = {
  "step.retrying": "retrying",
  "step.recovered": "queued",
  "step.resolved": "queued",
  "step.interrupted": "interrupted",
};

/** Derives the current state of each step from the timeline. The steps have no outputs. */
export function toSteps(entries: Entry[]): Step[] {
  const steps = new Map<string, Step>();
  for (const { type, step: path, kind, status, error = "", at, until, attempt } of entries) {
    if (!path || !type.startsWith("step.") || type === "step.attached") continue;
    const known = steps.get(path);
    steps.set(path, {
      path,
      kind: kind ?? known?.kind ?? "",
      status: (status as Step["status"] | undefined) ?? statusAfter[type] ?? "running",
      error,
      output: null,
      attempts: attempt ?? known?.attempts,
      started: known?.started ?? at,
      ended: type === "step.ended" ? at : until,
    });
  }
  return [...steps.values()];
}
