import { useEffect, useMemo, useRef, useState } from "react";
import { api, type Delivery, fetchAll, isSettled, pollEvents, type Run, streamEvents, type TraceEvent, useQuery } from "../api";
import { sleep, whileVisible } from "../lib/wait";
import { toEntries } from "./entries";
import { createOutputLimiter } from "./printed";

interface State {
  run: Run;
  deliveries: Delivery[];
}

/** The minimum time between two renders of the timeline. */
const renderIntervalMs = 100;
const pollIntervalMs = 3000;

const changesState = ({ type }: TraceEvent) => /^(run\.|question\.|delivery\.|step\.|usage|message)/.test(type);

/** The event stream closes when a run settles. Polling continues if the run is interrupted, or a message is still being delivered. */
function pollInterval(state: State): number | undefined {
  if (!isSettled(state.run)) return undefined;
  if (state.deliveries.some(({ status }) => status === "live" || status === "due")) return 1500;
  return state.run.status === "interrupted" ? 5000 : undefined;
}

async function readState(id: string, signal: AbortSignal): Promise<State> {
  const run = await api.get("/api/runs/{id}", { path: { id }, signal });
  return { run, deliveries: await fetchAll((query) => api.get("/api/runs/{id}/deliveries", { path: { id }, query, signal })) };
}

/**
 * Returns a run with its deliveries and timeline, and updates them while `enabled`: from an event stream, or else by
 * polling. The id must not change during a component's life.
 */
export function useLiveRun(id: string, enabled = true, streaming = true) {
  const state = useQuery(enabled ? id : null, (signal) => readState(id, signal), pollInterval);
  const { reload } = state;
  const [events, setEvents] = useState<TraceEvent[]>([]);
  const received = useRef<TraceEvent[]>([]);
  const [limitOutput] = useState(createOutputLimiter);

  // An active run uses one event stream. For a settled run, each reload of its state fetches any newer events.
  const streamKey = state.data && (isSettled(state.data.run) ? state.data : "active");
  useEffect(() => {
    if (!streamKey) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let stale = false;
    function flush() {
      clearTimeout(timer);
      timer = undefined;
      const snapshot = [...received.current];
      setEvents((shown) => (shown.length === snapshot.length ? shown : snapshot));
      if (stale) reload();
      stale = false;
    }
    function handleEvents(batch: TraceEvent[]) {
      for (const event of batch) {
        limitOutput(event);
        received.current.push(event);
      }
      stale ||= batch.some(changesState);
      timer ??= setTimeout(flush, renderIntervalMs);
    }
    return whileVisible(async (signal) => {
      // The run may resume before its state is reloaded, so reconnect until a new state ends this effect.
      while (!signal.aborted) {
        const polling = !streaming && streamKey === "active";
        const refused = await (polling ? pollEvents : streamEvents)(id, received.current.at(-1)?.seq ?? 0, handleEvents, signal).then(() => false, () => !polling);
        stale ||= streamKey === "active" && !polling;
        flush();
        if (refused || streamKey !== "active") return;
        await sleep(polling ? pollIntervalMs : 1000, signal);
      }
    });
  }, [id, streamKey, streaming, reload, limitOutput]);

  const entries = useMemo(() => toEntries(events), [events]);
  return { state, entries, eventCount: events.length, lastEventAt: events.at(-1)?.at };
}
