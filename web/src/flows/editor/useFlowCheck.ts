import { useState } from "react";
import { api, ApiError, useQuery } from "../../api";
import { sleep } from "../../lib/wait";
import { type Fault, locate } from "../model/faults.ts";
import type { Flow } from "../model/tree.ts";

export const draftPath = (name: string) => `flows/${name}.yaml`;

export interface Check {
  /** The faults from the last finished check. They are kept during the next check, so that marks do not flicker while the user types. */
  faults: readonly Fault[];
  /** True if `faults` belongs to the current text. */
  current: boolean;
  /** Set if the check request failed. */
  error?: Error;
}

const debounceMs = 200;
const noFaults: Fault[] = [];

export function useFlowCheck(name: string, flow: Flow): Check {
  const { data, error } = useQuery(flow.text, async (signal) => {
    await sleep(debounceMs, signal);
    try {
      await api.post("/api/flow-checks", { body: { file: draftPath(name), source: flow.text }, signal });
      return noFaults;
    } catch (caught) {
      if (caught instanceof ApiError && caught.status === 422) return (caught.faults.length ? caught.faults : [caught]).map((fault) => locate(flow, fault));
      throw caught;
    }
  });
  const [faults, setFaults] = useState(noFaults);
  if (data && data !== faults) setFaults(data);
  return { faults, current: !!data, error };
}
