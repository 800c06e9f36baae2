import { createContext, use } from "react";
import { api, type Delivery, fetchAll, type Pages, type Pairing, type Query, type Question, type Run, type Schedule, useCan, usePages, useQuery } from "../api";

export interface Inbox {
  questions: Pages<Question>;
  /** All pairings, including the approved ones. They are loaded only for an owner. */
  pairings: Query<Pairing[]>;
  interrupted: Pages<Run>;
  /** The messages that may not have arrived. They are loaded only for an owner. */
  deliveries: Pages<Delivery>;
  /** The schedules that have paused themselves. */
  paused: Query<Schedule[]>;
  /** The number of loaded items that wait for the person who is signed in. */
  count: number;
  reload: () => void;
}

/** Polls the inbox. Only AppShell calls it, because the sidebar shows the count on every page. Other components use useInbox. */
export function usePollInbox(refreshMs: number): Inbox {
  const [isOwner, canStart] = [useCan("administer"), useCan("start")];
  const questions = usePages(canStart ? "questions" : null, (cursor, signal) => api.get("/api/questions", { query: { cursor }, signal }), refreshMs);
  const pairings = useQuery(isOwner ? "pairings" : null, (signal) => fetchAll((query) => api.get("/api/pairings", { query, signal })), refreshMs);
  const interrupted = usePages(canStart ? "interrupted" : null, (cursor, signal) => api.get("/api/runs", { query: { status: "interrupted", cursor }, signal }), refreshMs);
  const deliveries = usePages(isOwner ? "deliveries" : null, (cursor, signal) => api.get("/api/deliveries", { query: { cursor, limit: 20 }, signal }), refreshMs);
  const paused = useQuery(canStart ? "paused" : null, async (signal) => (await fetchAll((query) => api.get("/api/schedules", { query, signal }))).filter((each) => each.paused_itself), refreshMs);
  const waiting = [questions.data?.filter(({ can_answer }) => can_answer), pairings.data?.filter(({ status }) => status === "waiting"), interrupted.data, deliveries.data, paused.data];
  return {
    questions,
    pairings,
    interrupted,
    deliveries,
    paused,
    count: waiting.reduce((sum, list) => sum + (list?.length ?? 0), 0),
    reload: () => [questions, pairings, interrupted, deliveries, paused].forEach((query) => query.reload()),
  };
}

export const InboxContext = createContext<Inbox | null>(null);

export function useInbox(): Inbox {
  const inbox = use(InboxContext);
  if (!inbox) throw new Error("useInbox is called outside AppShell");
  return inbox;
}
