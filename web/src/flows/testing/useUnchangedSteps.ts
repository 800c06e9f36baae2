import { useMemo } from "react";
import { api, type Step, useQuery } from "../../api";
import { type Flow, readFlow } from "../model/tree.ts";

/** Returns the definition of each step as text, by the step's id. */
function definitions(flow: Flow): Map<string, string> {
  const asText = (fields: unknown) => JSON.stringify(fields, (_, value: unknown) => (value instanceof Map ? [...value] : value));
  return new Map(flow.parts.filter(({ type }) => type === "step").map(({ name, fields }) => [name, asText(fields)]));
}

/** Leaves out the steps of a test run that have been edited since, because their results no longer apply. */
export function useUnchangedSteps(runId: string, flow: Flow, steps?: Step[]): Step[] | undefined {
  const source = useQuery(runId || null, (signal) => api.get("/api/runs/{id}/flow", { path: { id: runId }, signal })).data?.source;
  const tested = useMemo(() => (source === undefined ? undefined : definitions(readFlow(source))), [source]);
  return useMemo(() => {
    if (!tested || !steps) return undefined;
    const current = definitions(flow);
    return steps.filter(({ path }) => {
      const id = path.slice(path.lastIndexOf(".") + 1);
      return current.get(id) === tested.get(id);
    });
  }, [flow, steps, tested]);
}
