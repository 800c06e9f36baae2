import { useEffect, useEffectEvent, useState } from "react";
import { isSettled, type Run, shownStatus } from "../api";
import { href, Link } from "../lib/router";
import { Markdown, Output } from "../markdown/Markdown";
import { shownOutput } from "../runs/answer";
import { agentOrFlowName, useDescribeEntry } from "../runs/describe";
import type { Entry } from "../runs/entries";
import { EntryContent } from "../runs/EntryDetails";
import { KeptFiles } from "../runs/KeptFiles";
import { LiveOutput } from "../runs/LiveOutput";
import { PendingActions } from "../runs/PendingActions";
import { useLiveRun } from "../runs/useLiveRun";
import { Button, Duration, Icon, StatusBadge } from "../ui";
import { useStrings } from "./strings";

const shownTypes = new Set(["text", "thought", "plan", "tool.started", "tool.ended", "message", "note", "diff", "question.asked", "step.recovered"]);
/** The largest number of entries shown for one turn. The run's page shows all of them. */
const maxEntries = 200;

/** Shows the agent's side of an exchange: its live activity while it works, and then only the run's output. */
export function Turn({ initialRun, streaming, onChange }: { initialRun: Run; streaming: boolean; onChange: (run: Run) => void }) {
  const t = useStrings();
  const [expanded, setExpanded] = useState(false);
  const { state, entries } = useLiveRun(initialRun.id, !isSettled(initialRun) || expanded || initialRun.status === "interrupted", streaming);
  const run = initialRun.ended ? initialRun : (state.data?.run ?? initialRun);

  const reportStatusChange = useEffectEvent(() => run.status !== initialRun.status && onChange(run));
  useEffect(() => void reportStatusChange(), [run.status]);

  const succeeded = run.status === "succeeded";
  const activity = entries.filter((entry) => shownTypes.has(entry.type) && !(entry.type === "question.asked" && entry.open)).slice(-maxEntries);
  const answer = activity.findLastIndex((entry) => entry.type !== "diff" && entry.type !== "note");
  if (succeeded && !run.flow && activity[answer]?.type === "text") activity.splice(answer, 1);
  const collapsible = succeeded || (!!run.ended && (expanded || entries.length === 0));

  return (
    <div className="turn">
      <div className="row wrap">
        <strong>{agentOrFlowName(run)}</strong>
        {shownStatus(run) !== "succeeded" && <StatusBadge status={shownStatus(run)} />}
        <span className="minor grow">{run.started && run.status !== "interrupted" && <Duration from={run.started} to={run.ended} />}</span>
        {collapsible && <Button small variant="ghost" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>{expanded ? t.hideWork : t.showWork}</Button>}
        <Link className="button ghost small" to={href("runs", run.id)}>{t.openRun}</Link>
      </div>
      {(!succeeded || expanded) && activity.map((entry) => (entry.type === "text" || entry.type === "message" ? <Markdown key={entry.seq} text={entry.text ?? ""} /> : <CollapsibleEntry key={entry.seq} entry={entry} />))}
      {expanded && entries.length > 0 && activity.length === 0 && <p className="minor">{t.noWork}</p>}
      {!run.ended && <LiveOutput entries={entries} />}
      <PendingActions run={run} entries={run.ended ? [] : entries} onChange={state.reload} />
      {succeeded && run.output !== null && <Output value={shownOutput(run)} />}
      <KeptFiles run={run} />
      {run.changes && <p className="minor"><Link to={href("runs", run.id, "changes")}>{run.changes}</Link></p>}
    </div>
  );
}

function CollapsibleEntry({ entry }: { entry: Entry }) {
  const { icon, tone, title, summary } = useDescribeEntry()(entry);
  const [open, setOpen] = useState(false);
  return (
    <details className={`turn-entry tone-${tone}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="row"><Icon name={icon} size={14} /><span className="truncate">{title} <span className="muted">{summary}</span></span></summary>
      {open && <div className="stack"><EntryContent entry={entry} /></div>}
    </details>
  );
}
