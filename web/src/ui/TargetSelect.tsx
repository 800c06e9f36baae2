import { api, fetchAll, type Flow, useQuery, useStatus } from "../api";
import { useCommonStrings } from "../lib/strings";
import { Select } from "./Field";

/** The agent or the flow that handles a schedule or a binding. */
export type Target = { agent: string; flow?: undefined } | { agent?: undefined; flow: Pick<Flow, "name"> };

const valueOf = (target: Target) => (target.flow ? `flow:${target.flow.name}` : `agent:${target.agent}`);

/** Returns the first agent other than echo, or else echo. The name is empty if the person is offered no agent. */
export function useDefaultTarget(): Target {
  const agents = useStatus().data?.agents ?? [];
  return { agent: (agents.find(({ name }) => name !== "echo") ?? agents[0])?.name ?? "" };
}

/** A select box for an agent or a published flow. */
export function TargetSelect({ value, onChange, ...rest }: { label: string; error?: string; required?: boolean; value: Target; onChange: (target: Target) => void }) {
  const common = useCommonStrings();
  const agents = useStatus().data?.agents ?? [];
  const flows = useQuery("flows", (signal) => fetchAll((query) => api.get("/api/flows", { query, signal }))).data ?? [];
  const targets: Target[] = [...agents.map(({ name }) => ({ agent: name })), ...flows.map((flow) => ({ flow }))];
  // A stored schedule may have an earlier version of a flow, or an agent that is no longer on offer.
  if (value.agent !== "" && !targets.some((target) => valueOf(target) === valueOf(value))) targets.push(value);
  const options = targets.map((target) => ({ value: valueOf(target), label: target.flow ? `${common.flow}: ${target.flow.name}` : target.agent }));
  const isEmpty = value.agent === "";
  return (
    <Select
      required
      {...rest}
      value={isEmpty ? "" : valueOf(value)}
      options={isEmpty ? ["", ...options] : options}
      onChange={(picked) => onChange(targets.find((target) => valueOf(target) === picked) ?? value)}
    />
  );
}
