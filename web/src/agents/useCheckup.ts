import { useEffect } from "react";
import { api, asError, type Schemas, type Status, useStatus } from "../api";
import { createStore, useStore } from "../lib/store";

export type Finding = Schemas["Finding"];

export interface Checkup {
  pending: boolean;
  error?: Error;
  findings: Finding[];
  /** The names of the agents and channels that were checked, as JSON. */
  parts?: string;
  /** The connections that were open when the checkup started. */
  connections?: string[];
}

// A checkup starts every agent's program, which is slow. So all pages share the latest result.
const latest = createStore<Checkup>({ pending: true, findings: [] });

const connectionId = ({ name, since }: Status["channels"][number]) => `${name} ${since}`;

export function runCheckup(fix = false, { parts, connections }: Partial<Checkup> = latest.get()): void {
  const started = { pending: true, findings: latest.get().findings, parts, connections };
  const finish = (result: Partial<Checkup>) => latest.get() === started && latest.set({ ...started, pending: false, ...result });
  latest.set(started);
  api.post("/api/checkups", { body: { fix } }).then(({ findings }) => finish({ findings }), (error) => finish({ error: asError(error) }));
}

/** Returns the doctor's latest findings. It runs a new checkup when an agent or a channel is added or removed, and when a channel that had a problem connects. */
export function useCheckup(): Checkup {
  const status = useStatus().data;
  const parts = status && JSON.stringify([status.agents, status.channels].map((list) => list.map(({ name }) => name)));
  const checkup = useStore(latest);
  useEffect(() => {
    if (!status) return;
    const { pending, findings, parts: checkedParts, connections: checked = [] } = latest.get();
    const connected = status.channels.filter((channel) => channel.connected);
    const failed = (name: string) => findings.some(({ part, ok }) => !ok && part === `channel ${name}`);
    const recovered = !pending && connected.some((channel) => failed(channel.name) && !checked.includes(connectionId(channel)));
    if (recovered || parts !== checkedParts) runCheckup(false, { parts, connections: connected.map(connectionId) });
  }, [status, parts]);
  return checkup;
}
