import { sleep } from "../lib/wait";
import { ApiError, request } from "./client";
import type { TraceEvent } from "./types";

/**
 * Passes a run's events with a sequence number above `after` to `onEvents`, in order and without duplicates. It
 * reconnects after a dropped connection or a server restart. It resolves when the run has ended or is interrupted, and
 * rejects on a 4xx response or an abort.
 */
export async function streamEvents(id: string, after: number, onEvents: (events: TraceEvent[]) => void, signal: AbortSignal): Promise<void> {
  for (let failures = 0; ; failures++) {
    try {
      const response = await request("GET", "/api/runs/{id}/events", { path: { id }, query: { after }, signal });
      return await readEventStream(response, (events) => {
        signal.throwIfAborted();
        failures = 0;
        after = events.at(-1)?.seq ?? after;
        onEvents(events);
      });
    } catch (error) {
      if (signal.aborted || (error instanceof ApiError && error.status >= 400 && error.status < 500)) throw error;
      await sleep(Math.min(250 * 2 ** failures, 5000), signal);
    }
  }
}

async function readEventStream(response: Response, onEvents: (events: TraceEvent[]) => void): Promise<void> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n"); // One event can have megabytes, so its start is not searched again.
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    const events = lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice("data: ".length)) as TraceEvent);
    if (events.length > 0) onEvents(events);
  }
}
