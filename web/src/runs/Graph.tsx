import { lazy, Suspense, useMemo } from "react";
import { api, useQuery } from "../api";
import { Loading, QueryView } from "../ui";
import { type Entry, toSteps } from "./entries";

const RunGraph = lazy(async () => ({ default: (await import("../flows")).RunGraph }));

/** Shows the graph of a run's flow. The status of each step comes from the same events as the timeline. */
export function Graph({ id, entries, onSelect }: { id: string; entries: Entry[]; onSelect: (path: string) => void }) {
  const flow = useQuery(id, (signal) => api.get("/api/runs/{id}/flow", { path: { id }, signal }));
  const steps = useMemo(() => toSteps(entries), [entries]);
  return (
    <Suspense fallback={<Loading />}>
      <QueryView query={flow}>{({ source = "" }) => <RunGraph source={source} steps={steps} onSelect={onSelect} />}</QueryView>
    </Suspense>
  );
}
