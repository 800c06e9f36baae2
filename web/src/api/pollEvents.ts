import { api } from "./client";
import type { TraceEvent } from "./types";

/** Passes a run's events so far, above the sequence number `after`, to `onEvents`. Unlike a stream, it holds no connection open. */
export async function pollEvents(id: string, after: number, onEvents: (events: TraceEvent[]) => void, signal: AbortSignal): Promise<void> {
  let cursor = after ? String(after) : "";
  do {
    const page = await api.get("/api/runs/{id}/trace", { path: { id }, query: { cursor, limit: 500 }, signal });
    signal.throwIfAborted();
    if (page.items.length > 0) onEvents(page.items);
    cursor = page.next;
  } while (cursor);
}
