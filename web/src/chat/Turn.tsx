import { useEffect, useEffectEvent, useState } from "react";
import type { Run } from "../api";
import { href, Link } from "../lib/router";
import { Markdown, Output } from "../markdown/Markdown";
import { useDescribe, workerOf } from "../runs/describe";
import type { Entry } from "../runs/entries";
import { EntryContent } from "../runs/EntryDetails";
import { Needs } from "../runs/Needs";
import { useLiveRun } from "../runs/useLiveRun";
import { Button, Duration, Icon, StatusBadge } from "../ui";
import { useStrings } from "./strings";

const shownTypes = new Set(["text", "thought", "plan", "tool.started", "tool.ended", "message", "note", "question.asked", "step.recovered"]);
/** The largest number of entries shown for one turn. The run's page shows all of them. */
const mostShown = 200;

/** Shows the agent's side of an exchange: its live activity while it works, and then only the run's output. */
export function Turn({ known, followed, onChange }: { known: Run; followed: boolean; onChange: (run: Run) => void }) {
  const t = useStrings();
  const [unfolded, setUnfolded] = useState(false);
  const { state, entries } = useLiveRun(known.id, followed || unfolded || known.status === "interrupted");
  const run = known.ended ? known : (state.data?.run ?? known);

  const report = useEffectEvent(() => run.status !== known.status && onChange(run));
  useEffect(() => void report(), [run.status]);

  const succeeded = run.status === "succeeded";
  const work = entries.filter((entry) => shownTypes.has(entry.type) && !(entry.type === "question.asked" && entry.open)).slice(-mostShown);
  if (succeeded && !run.flow && work.at(-1)?.type === "text") work.pop();
  const foldable = succeeded || (!!run.ended && (unfolded || entries.length === 0));

  return (
    <div className="turn">
      <div className="row wrap">
        <strong>{workerOf(run)}</strong>
        {!succeeded && <StatusBadge status={run.status} />}
        <span className="minor grow">{run.started && run.status !== "interrupted" && <Duration from={run.started} to={run.ended} />}</span>
        {foldable && <Button small variant="ghost" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>{unfolded ? t.hideWork : t.showWork}</Button>}
        <Link className="button ghost small" to={href("runs", run.id)}>{t.openRun}</Link>
      </div>
      {(!succeeded || unfolded) && work.map((entry) => (entry.type === "text" || entry.type === "message" ? <Markdown key={entry.seq} text={entry.text ?? ""} /> : <Deed key={entry.seq} entry={entry} />))}
      {unfolded && entries.length > 0 && work.length === 0 && <p className="minor">{t.noWork}</p>}
      <Needs run={run} entries={run.ended ? [] : entries} onChange={state.reload} />
      {succeeded && run.output !== null && <Output value={run.output} />}
    </div>
  );
}

function Deed({ entry }: { entry: Entry }) {
  const { icon, tone, title, summary } = useDescribe()(entry);
  const [open, setOpen] = useState(false);
  return (
    <details className={`deed tone-${tone}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="row"><Icon name={icon} size={14} /><span className="truncate">{title} <span className="muted">{summary}</span></span></summary>
      {open && <div className="stack"><EntryContent entry={entry} /></div>}
    </details>
  );
}
