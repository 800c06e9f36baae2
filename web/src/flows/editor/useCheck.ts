import { useState } from "react";
import { api, ApiError, useQuery } from "../../api";
import { sleep } from "../../lib/wait";
import { type Fault, locate } from "../model/faults.ts";
import type { Flow } from "../model/tree.ts";

export const fileOf = (name: string) => `flows/${name}.yaml`;

export interface Check {
  /** The faults from the last finished check. They are kept during the next check, so that marks do not flicker while the user types. */
  faults: readonly Fault[];
  /** True if `faults` belongs to the current text. */
  current: boolean;
  /** Set if the check request failed. */
  error?: Error;
}

const pause = 200;
const none: Fault[] = [];

export function useCheck(name: string, flow: Flow): Check {
  const { data, error } = useQuery(flow.text, async (signal) => {
    await sleep(pause, signal);
    try {
      await api.post("/api/flow-checks", { body: { file: fileOf(name), source: flow.text }, signal });
      return none;
    } catch (thrown) {
      if (thrown instanceof ApiError && thrown.status === 422) return (thrown.faults.length ? thrown.faults : [thrown]).map((fault) => locate(flow, fault));
      throw thrown;
    }
  });
  const [faults, setFaults] = useState(none);
  if (data && data !== faults) setFaults(data);
  return { faults, current: !!data, error };
}
