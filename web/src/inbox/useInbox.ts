import { createContext, use } from "react";
import { api, fetchAll, type Pages, type Pairing, type Query, type Question, type Run, useCan, usePages, useQuery } from "../api";

export interface Inbox {
  questions: Pages<Question>;
  /** All pairings, including the approved ones. They are loaded only for an owner. */
  pairings: Query<Pairing[]>;
  interrupted: Pages<Run>;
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
  const waiting = [questions.data?.filter(({ can_answer }) => can_answer), pairings.data?.filter(({ status }) => status === "waiting"), interrupted.data];
  return {
    questions,
    pairings,
    interrupted,
    count: waiting.reduce((sum, list) => sum + (list?.length ?? 0), 0),
    reload: () => [questions, pairings, interrupted].forEach((query) => query.reload()),
  };
}

export const InboxContext = createContext<Inbox | null>(null);

export function useInbox(): Inbox {
  const inbox = use(InboxContext);
  if (!inbox) throw new Error("useInbox is called outside AppShell");
  return inbox;
}
