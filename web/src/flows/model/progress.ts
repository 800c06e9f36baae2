// Maps the steps of a run onto the tree of its flow. For each loop, one pass (iteration) is shown.

import { blocksOf } from "./tree.ts";
import type { Block, Flow, Step } from "./tree.ts";
import type { EdgeCondition } from "./layout.ts";

/** One execution of a step, at a path such as each[3].test. */
export interface Execution {
  path: string;
  status: string;
}

export interface Passes {
  path: string;
  /** The index of the pass that is shown, from 0. */
  shown: number;
  count: number;
  failed: number[];
}

export interface Progress {
  /** The execution of each step that was reached, by the step's key. */
  steps: Map<string, Execution>;
  /** The passes of each loop that has started, by the loop's key. */
  passes: Map<string, Passes>;
  reached: Set<string>;
  passed: Set<string>;
  /** The key of the step to scroll to: the step that waits for a person, or else the step that failed the run. */
  urgent?: string;
}

// By default, the pass with the most urgent status is shown. If all passes succeeded, the last pass is shown.
const urgency: Partial<Record<string, number>> = { interrupted: 4, waiting: 3, running: 2, retrying: 2, failed: 1 };

/** Computes what the canvas shows for a run. `chosen` has the passes that the user selected, by the path of their loop. */
export function computeProgress(flow: Flow, executions: readonly Execution[], chosen: ReadonlyMap<string, number>): Progress {
  const byPath = new Map(executions.map((execution) => [execution.path, execution]));
  const loops = new Map<string, Map<number, { urgency: number; failed: boolean }>>();
  const continuesOnError = new Set(flow.parts.filter((part) => part.fields.get("on_error") === "continue").map((part) => part.name));
  for (const { path, status } of executions) {
    for (const match of path.matchAll(/\[(\d+)\]\./g)) {
      const [loop, index] = [path.slice(0, match.index), Number(match[1])];
      const passes = loops.get(loop) ?? new Map<number, { urgency: number; failed: boolean }>();
      const pass = passes.get(index) ?? { urgency: 0, failed: false };
      const relativePath = path.slice(match.index + match[0].length);
      // Only a direct step fails a pass. A step in a nested loop may be tried again, or may be allowed to fail.
      const failed = status === "failed" && !relativePath.includes(".") && !continuesOnError.has(relativePath);
      const stepUrgency = status === "failed" && !failed ? 0 : (urgency[status] ?? 0);
      loops.set(loop, passes.set(index, { urgency: Math.max(pass.urgency, stepUrgency), failed: pass.failed || failed }));
    }
  }

  const progress: Progress = { steps: new Map(), passes: new Map(), reached: new Set([""]), passed: new Set() };

  function passOf(step: Step, path: string): string | undefined {
    const passes = [...(loops.get(path) ?? [])].sort(([a], [b]) => a - b);
    const [count] = passes.slice(-1).map(([index]) => index + 1);
    if (!count) return undefined;
    const maxUrgency = passes.reduce((maxUrgency, [, pass]) => Math.max(maxUrgency, pass.urgency), 0);
    const shown = chosen.get(path) ?? (maxUrgency ? passes.find(([, pass]) => pass.urgency === maxUrgency)?.[0] : undefined) ?? count - 1;
    progress.passes.set(step.key, { path, shown, count, failed: passes.filter(([, pass]) => pass.failed).map(([index]) => index) });
    return `${path}[${String(shown)}].`;
  }

  function walk(block: Block, prefix: string) {
    for (const step of block.steps) {
      const execution = byPath.get(prefix + step.name);
      if (!execution) continue;
      progress.steps.set(step.key, execution);
      progress.reached.add(step.key);
      const { status } = execution;
      if (status === "succeeded" || status === "skipped" || (status === "failed" && continuesOnError.has(step.name))) progress.passed.add(step.key);
      const inner = step.body ? passOf(step, execution.path) : prefix;
      if (inner !== undefined) for (const each of blocksOf(step)) walk(each, inner);
      const entered = step.arms.filter((arm) => arm.body.steps.some(({ key }) => progress.reached.has(key)));
      // A route with no steps leaves no events. It is known to be taken only if it is the branch's only empty route.
      const empty = step.arms.filter((arm) => arm.body.steps.length === 0);
      for (const arm of status === "succeeded" && entered.length === 0 && empty.length === 1 ? empty : entered) progress.reached.add(arm.key);
    }
  }

  walk(flow.body, "");
  walk(flow.cleanup, "");
  const innermost = (...statuses: string[]) => [...progress.steps].findLast(([key, { status }]) => statuses.includes(status) && !progress.passed.has(key))?.[0];
  const failedRun = flow.body.steps.some(({ key }) => progress.steps.get(key)?.status === "failed" && !progress.passed.has(key));
  progress.urgent = innermost("waiting", "interrupted") ?? (failedRun ? innermost("failed") : undefined);
  return progress;
}

export const isTraversed = (progress: Progress, condition: EdgeCondition): boolean =>
  "reached" in condition ? progress.reached.has(condition.reached) : progress.passed.has(condition.passed);
