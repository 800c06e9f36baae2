import { useMemo, useState } from "react";
import type { Execution } from "../model/progress.ts";
import { readFlow } from "../model/tree.ts";
import { Canvas } from "./Canvas";
import { useProgress } from "./useProgress";

interface Props {
  source: string;
  steps: readonly Execution[];
  /** Receives the step's path in the shown pass, such as each[3].test, or "" if the step has not started. */
  onSelect?: (path: string) => void;
}

/** A read-only graph of a flow, with the status of each step of a run. It fills its parent element. */
export function RunGraph({ source, steps, onSelect }: Props) {
  const flow = useMemo(() => readFlow(source), [source]);
  const run = useProgress(flow, steps);
  const [selected, setSelected] = useState<string>();
  return (
    <Canvas
      flow={flow}
      run={run}
      selected={selected}
      onSelect={(part) => {
        const key = part?.type === "step" ? part.key : part?.parent.key;
        setSelected(key);
        onSelect?.(run?.progress.steps.get(key ?? "")?.path ?? "");
      }}
    />
  );
}
