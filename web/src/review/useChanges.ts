import { useEffect, useRef } from "react";
import { api, isSettled, type Schemas, useQuery } from "../api";

export type Changes = Schemas["Changes"];
export type ChangedFile = Schemas["ChangedFile"];

/** Whose changes are shown. `checkout` picks one of a run's checkouts. */
export interface Subject {
  kind: "chat" | "runs";
  id: string;
  checkout?: string;
}

const pollIntervalMs = 3000;

/** Fetches all changes, or those of one file, which may then be larger. */
export function fetchChanges({ kind, id, checkout }: Subject, signal: AbortSignal, file?: string): Promise<Changes> {
  if (kind === "chat") return api.get("/api/conversations/{id}/changes", { path: { id }, query: { file }, signal });
  return api.get("/api/runs/{id}/changes", { path: { id }, query: { file, checkout }, signal });
}

/**
 * Loads changes, and loads them again whenever the run or the conversation moves on. Only that is polled, because the
 * server runs git for each load. `isBusy` means that a turn is running or queued.
 */
export function useChanges(subject: Subject) {
  const query = useQuery(JSON.stringify(subject), async (signal) => ({ ...(await fetchChanges(subject, signal)), loadedAt: Date.now() }));
  const conversation = subject.kind === "chat" ? subject.id : query.data?.conversation;
  const runs = useQuery(conversation ?? (query.data ? subject.id : null), async (signal) => {
    if (!conversation) return [await api.get("/api/runs/{id}", { path: { id: subject.id }, signal })];
    return (await api.get("/api/conversations/{id}/runs", { path: { id: conversation }, query: { limit: 5 }, signal })).items;
  }, (latest) => (conversation || !latest.every(isSettled) ? pollIntervalMs : undefined));

  const progress = runs.data?.map(({ id, status }) => `${id} ${status}`).join();
  const previous = useRef(progress);
  const { reload } = query;
  useEffect(() => {
    if (previous.current !== undefined && progress !== undefined && previous.current !== progress) reload();
    previous.current = progress;
  }, [progress, reload]);

  return { query, isBusy: !!runs.data?.some((run) => !isSettled(run) && !run.background), refresh: runs.reload };
}
