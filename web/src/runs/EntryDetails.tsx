import { type ReactNode, useEffect, useRef } from "react";
import { api, type Step, useQuery } from "../api";
import { useCommonStrings } from "../lib/strings";
import { Markdown } from "../markdown/Markdown";
import { Code, DescriptionList, ErrorNotice, IconButton, Notice, StatusBadge, StatusIcon, Time } from "../ui";
import { useDescribeEntry } from "./describe";
import type { Entry } from "./entries";
import { Printed } from "./LiveOutput";
import { withoutControls } from "./printed";
import { useStrings } from "./strings";

/** The panel with all details of one timeline entry. */
export function EntryDetails({ run, entry, onClose }: { run: string; entry: Entry; onClose: () => void }) {
  const t = useStrings();
  const common = useCommonStrings();
  const { title } = useDescribeEntry()(entry);
  // Only the attempt that ended its step has a stored output, which is complete.
  const showsPrinted = !!entry.printed && entry.status !== "succeeded" && !entry.error;
  // On a narrow screen the panel is far below the graph.
  const panel = useRef<HTMLElement>(null);
  useEffect(() => void panel.current?.scrollIntoView({ block: "nearest" }), [entry.seq]);
  return (
    <section ref={panel} className="entry-details" aria-label={t.details}>
      <div className="pane-head">
        <h2 className="truncate">{title}</h2>
        {entry.status && <StatusBadge status={entry.status} />}
        <IconButton small icon="close" label={common.close} onClick={onClose} />
      </div>
      <div className="pane-body stack" tabIndex={0}>
        <EntryContent entry={entry} />
        {showsPrinted ? <Printed key={entry.seq} entry={entry} /> : entry.type === "step.started" && !entry.open && entry.step && <StepOutput run={run} path={entry.step} />}
        <DescriptionList
          rows={[
            [t.time, <Time exact at={entry.at} />],
            [t.step, entry.step],
            [common.agent, entry.agent],
            [t.by, entry.by],
            [t.to, entry.to],
            [t.tokens, entry.usage && t.inOut(entry.usage.input_tokens, entry.usage.output_tokens)],
            ["ID", entry.id && <code>{entry.id}</code>],
          ]}
        />
      </div>
    </section>
  );
}

const planStatus: Record<string, string> = { completed: "succeeded", in_progress: "running" };

export function EntryContent({ entry }: { entry: Entry }) {
  const t = useStrings();
  const isMarkdown = ["text", "thought", "message"].includes(entry.type);
  return (
    <>
      {entry.error && <Notice tone="danger">{withoutControls(entry.error)}</Notice>}
      {entry.text && (isMarkdown ? <Markdown text={entry.text} /> : <p className="verbatim">{entry.text}</p>)}
      {entry.plan?.map((item, i) => <p key={i} className="row"><StatusIcon status={planStatus[item.status] ?? "queued"} />{item.text}</p>)}
      {entry.paths && <LabelledSection name={t.files}><Code value={entry.paths.join("\n")} /></LabelledSection>}
      {entry.input && entry.type !== "diff" && <LabelledSection name={t.input}><Code value={entry.input} isDiff={entry.format === "diff"} /></LabelledSection>}
      {entry.result && <LabelledSection name={t.result}><Code value={entry.result} /></LabelledSection>}
    </>
  );
}

export function LabelledSection({ name, children }: { name: string; children: ReactNode }) {
  return <div className="part"><div className="part-name">{name}</div>{children}</div>;
}

async function findStep(id: string, path: string, signal: AbortSignal): Promise<Step | null> {
  for (let cursor = ""; ; ) {
    const { items, next } = await api.get("/api/runs/{id}/steps", { path: { id }, query: { cursor, limit: 500 }, signal });
    const found = items.find((step) => step.path === path);
    if (found || !next) return found ?? null;
    cursor = next;
  }
}

function StepOutput({ run, path }: { run: string; path: string }) {
  const t = useStrings();
  const { data: step, error } = useQuery(path, (signal) => findStep(run, path, signal));
  if (!step) return <ErrorNotice error={error} />;
  return (
    <>
      {step.output !== null && step.output !== "" && <LabelledSection name={t.output}><Code value={step.output} /></LabelledSection>}
      {step.stderr && <LabelledSection name={t.stderr}><Code value={withoutControls(step.stderr)} /></LabelledSection>}
      {!!step.exit_code && <LabelledSection name={t.exitCode}>{step.exit_code}</LabelledSection>}
    </>
  );
}
