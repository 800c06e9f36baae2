import type { Server } from "./server.ts";

export interface Run {
  id: string;
  status: string;
  output: unknown;
}

export const startFlow = (server: Server, name: string, source: string) => server.call<Run>("POST", "/api/runs", { draft: { file: `${name}.yaml`, source } });

/** Waits until a run has ended or is interrupted, and returns the run. */
export async function waitUntilSettled(server: Server, id: string): Promise<Run> {
  await server.request("GET", `/api/runs/${id}/events`);
  return server.call<Run>("GET", `/api/runs/${id}`);
}

export const list = async <T>(server: Server, path: string) => (await server.call<{ items: T[] }>("GET", path)).items;
