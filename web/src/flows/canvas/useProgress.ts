import { useMemo, useState } from "react";
import { computeProgress, type Execution, type Progress } from "../model/progress.ts";
import type { Flow } from "../model/tree.ts";

export interface RunOverlay {
  progress: Progress;
  onPass: (loop: string, index: number) => void;
}

/** Returns what the canvas needs to show a run. It remembers which pass the user selected for each loop. */
export function useProgress(flow: Flow, steps?: readonly Execution[]): RunOverlay | undefined {
  const [chosen, setChosen] = useState<ReadonlyMap<string, number>>(new Map());
  return useMemo(
    () => steps && { progress: computeProgress(flow, steps, chosen), onPass: (loop: string, index: number) => setChosen(new Map(chosen).set(loop, index)) },
    [flow, steps, chosen],
  );
}
