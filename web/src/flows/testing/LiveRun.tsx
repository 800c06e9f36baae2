import "../../runs/runs.css";
import { type ReactNode, useEffect, useState } from "react";
import { api, isSettled, type Run, type Step, useAction } from "../../api";
import { href } from "../../lib/router";
import { toSteps } from "../../runs/entries";
import { EntryDetails } from "../../runs/EntryDetails";
import { PendingActions } from "../../runs/PendingActions";
import { Timeline } from "../../runs/Timeline";
import { useLiveRun } from "../../runs/useLiveRun";
import { Button, Duration, QueryView, StatusBadge } from "../../ui";
import { useStrings } from "./strings";

interface Props {
  /** The run's id. It must not change during the component's life. */
  id: string;
  /** The path of the step whose details are shown. */
  step?: string;
  onSteps?: (steps: Step[]) => void;
  /** Renders the result once the run has succeeded. */
  children: (run: Run) => ReactNode;
  /** If true, a successful run shows only the result, without the status and the timeline. */
  resultOnly?: boolean;
  /** A description of the run, shown above its status. */
  about?: string;
}

/** Shows a run live: its status, its questions and its timeline. */
export function LiveRun({ id, step, onSteps, resultOnly, about, children }: Props) {
  const t = useStrings();
  const { state, entries, lastEventAt } = useLiveRun(id);
  useEffect(() => onSteps?.(toSteps(entries)), [entries, onSteps]);
  const cancel = useAction(() => api.post("/api/runs/{id}/cancel", { path: { id } }).then(state.reload));

  // A row that the user picks in the timeline stays selected until another step is selected on the canvas.
  const [picked, setPicked] = useState<{ seq?: number; step?: string }>();
  const selected = entries.findLast((entry) => (picked && picked.step === step ? entry.seq === picked.seq : entry.step === step && /^step\.(started|ended)/.test(entry.type)));

  const run = state.data?.run;
  if (resultOnly && run?.status === "succeeded") return children(run);
  return (
    <QueryView query={state}>
      {({ run }) => (
        <div className="flow-run stack">
          {about && <p className="muted">{about}</p>}
          <div className="row wrap">
            <span role="status"><StatusBadge status={run.status} /></span>
            <span className="minor grow">{run.started && <Duration from={run.started} to={run.ended} />}</span>
            {!run.ended && <Button small variant="ghost" pending={cancel.pending} onClick={cancel.run}>{t.cancel}</Button>}
            <a className="button ghost small" href={href("runs", id)} target="_blank">{t.open}</a>
          </div>
          <PendingActions run={run} entries={entries} onChange={state.reload} />
          {run.status === "succeeded" && children(run)}
          <div className="flow-trace">
            {selected && <EntryDetails run={id} entry={selected} onClose={() => setPicked({ step })} />}
            <Timeline entries={entries} lastEventAt={lastEventAt} live={!isSettled(run)} selected={selected} onSelect={({ seq }) => setPicked({ seq, step })} />
          </div>
        </div>
      )}
    </QueryView>
  );
}
