import { useEffect } from "react";
import { api, asError, type Schemas, useStatus } from "../api";
import { createStore, useStore } from "../lib/store";

export type Finding = Schemas["Finding"];

export interface Checkup {
  pending: boolean;
  error?: Error;
  findings: Finding[];
  /** The names of the agents and channels that were checked, as JSON. */
  parts?: string;
}

// A checkup starts every agent's program, which is slow. So all pages share the latest result.
const latest = createStore<Checkup>({ pending: true, findings: [] });

export function runCheckup(fix = false, parts = latest.get().parts): void {
  const started = { pending: true, findings: latest.get().findings, parts };
  const finish = (result: Partial<Checkup>) => latest.get() === started && latest.set({ ...started, pending: false, ...result });
  latest.set(started);
  api.post("/api/checkups", { body: { fix } }).then(({ findings }) => finish({ findings }), (error) => finish({ error: asError(error) }));
}

/** Returns the doctor's latest findings. It runs a new checkup when an agent or a channel is added or removed. */
export function useCheckup(): Checkup {
  const status = useStatus().data;
  const parts = status && JSON.stringify([status.agents, status.channels].map((list) => list.map(({ name }) => name)));
  useEffect(() => {
    if (parts && parts !== latest.get().parts) runCheckup(false, parts);
  }, [parts]);
  return useStore(latest);
}
