import { useEffect } from "react";
import { api, type Run, useAction, useCan, useQuery } from "../api";
import { QuestionCard } from "../inbox/QuestionCard";
import { useInbox } from "../inbox/useInbox";
import { Button, ErrorNotice, Notice } from "../ui";
import { type Entry, toSteps } from "./entries";
import { useStrings } from "./strings";

/** The largest number of questions, and of interrupted steps, shown at once. The others appear as these are handled. */
const maxShown = 3;

/** Shows a run's open questions and interrupted steps, which a person must handle. For a failed run, it shows the error. */
export function PendingActions({ run, entries, onChange }: { run: Run; entries: Entry[]; onChange: () => void }) {
  const questions = entries.filter((entry) => entry.type === "question.asked" && entry.open);
  const interrupted = run.ended ? [] : toSteps(entries).filter((step) => step.status === "interrupted");
  return (
    <>
      {questions.slice(0, maxShown).map(({ id = "" }) => <OpenQuestion key={id} id={id} />)}
      {interrupted.slice(0, maxShown).map((step) => <InterruptedStep key={step.path} id={run.id} step={step.path} reason={step.error} onResolved={onChange} />)}
      {run.error && interrupted.length === 0 && <Notice tone={run.status === "cancelled" ? "neutral" : "danger"}>{run.error}</Notice>}
    </>
  );
}

function OpenQuestion({ id }: { id: string }) {
  const { data, error } = useQuery(id, (signal) => api.get("/api/questions/{id}", { path: { id }, signal }));
  const { reload } = useInbox().questions;
  useEffect(() => reload(), [reload]);
  return data ? <div className="pending-action"><QuestionCard question={data} /></div> : <ErrorNotice error={error} />;
}

function InterruptedStep({ id, step, reason, onResolved }: { id: string; step: string; reason: string; onResolved: () => void }) {
  const t = useStrings();
  const inbox = useInbox();
  const canStart = useCan("start");
  const resolve = useAction(async (action: keyof typeof t.resolutions) => {
    await api.post("/api/runs/{id}/resolve", { path: { id }, body: { step, action } });
    onResolved();
    inbox.reload();
  });
  return (
    <div className="pending-action stack">
      <div>
        <strong>{canStart ? t.interrupted(step) : t.cutOff(step)}</strong>
        <p className="minor verbatim">{reason}</p>
      </div>
      {canStart && (
        <div className="row wrap">
          {(["retry", "skip", "fail"] as const).map((action) => <Button key={action} onClick={() => resolve.run(action)}>{t.resolutions[action]}</Button>)}
        </div>
      )}
    </div>
  );
}
