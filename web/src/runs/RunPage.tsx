import "./runs.css";
import { lazy, Suspense, useMemo, useState } from "react";
import { api, type Delivery, isSettled, type Run, shownStatus, useAction, useCan, useMe, useQuery } from "../api";
import { href, Link, navigate, useParam } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { Output } from "../markdown/Markdown";
import { shownOutput } from "./answer";
import { Button, Code, DescriptionList, Duration, LinkButton, Loading, Page, QueryView, ShowMore, StatusBadge, Time } from "../ui";
import { addUp } from "../usage/amounts";
import { Cost } from "../usage/Cost";
import { DeliveryItem } from "./DeliveryItem";
import { agentOrFlowName, useDescribeOrigin } from "./describe";
import { type Entry, toSteps } from "./entries";
import { EntryDetails, LabelledSection } from "./EntryDetails";
import { KeptFiles } from "./KeptFiles";
import { LiveOutput } from "./LiveOutput";
import { PendingActions } from "./PendingActions";
import { Prompt } from "./Prompt";
import { useStrings } from "./strings";
import { Timeline } from "./Timeline";
import { useLiveRun } from "./useLiveRun";

export function RunPage({ id }: { id: string }) {
  const t = useStrings();
  const common = useCommonStrings();
  const { state, entries, eventCount, lastEventAt } = useLiveRun(id);
  const canStart = useCan("start");
  const [event, setEvent] = useParam("event");
  const selected = event ? entries.find((entry) => entry.seq === Number(event)) : undefined;
  const select = (entry?: Entry) => setEvent(entry ? String(entry.seq) : "");
  const selectStep = (path: string) => select(entries.findLast((entry) => entry.step === path && /^step\.(started|ended)/.test(entry.type)));
  const loadedRun = state.data?.run;
  const actions = loadedRun && (
    <>
      {entries.some((entry) => entry.type === "diff") && <LinkButton icon="diff" to={href("runs", id, "changes")}>{common.changes}</LinkButton>}
      {canStart && <Actions run={loadedRun} stopping={entries.some((entry) => entry.type === "run.stopping")} onChange={state.reload} />}
    </>
  );

  return (
    <Page
      fill
      title={loadedRun ? agentOrFlowName(loadedRun) : t.run}
      parent={{ to: "/runs", label: t.runs }}
      badge={<span role="status">{loadedRun && <StatusBadge status={shownStatus(loadedRun)} />}</span>}
      actions={actions}
    >
      <QueryView query={state}>
        {({ run, deliveries }) => (
          <div className={run.flow ? "run has-graph" : "run"}>
            <RunSummary run={run} />
            {run.flow && <section className="run-graph" aria-label={t.graph}><Graph id={id} entries={entries} onSelect={selectStep} /></section>}
            <section className="run-result stack" aria-label={t.result} tabIndex={0}>
              {!run.flow && <LabelledSection name={t.prompt}><Prompt run={run} /></LabelledSection>}
              <PendingActions run={run} entries={entries} onChange={state.reload} />
              <LiveOutput entries={entries.filter((entry) => entry !== selected)} />
              <RunOutput run={run} entries={entries} />
              <KeptFiles run={run} />
              {deliveries.length > 0 && <Deliveries deliveries={deliveries} onChange={state.reload} />}
            </section>
            <section className="run-trace" aria-label={t.timeline}>
              <div className="pane-head">
                <h2>{t.timeline}</h2>
                <span className="minor">{t.events(eventCount)}</span>
              </div>
              <Timeline entries={entries} lastEventAt={lastEventAt} live={!isSettled(run)} selected={selected} onSelect={select} />
              {selected && <EntryDetails run={id} entry={selected} onClose={() => select()} />}
            </section>
          </div>
        )}
      </QueryView>
    </Page>
  );
}

function RunOutput({ run, entries }: { run: Run; entries: Entry[] }) {
  const t = useStrings();
  const streamedText = run.flow || isSettled(run) ? undefined : entries.findLast((entry) => entry.type === "text")?.text;
  const output = streamedText ?? shownOutput(run) ?? null;
  const hasInput = Object.keys(run.input ?? {}).length > 0;
  return (
    <>
      {output !== null && <LabelledSection name={run.flow ? t.output : t.answer}><Output value={output} /></LabelledSection>}
      {hasInput && <details className="part"><summary className="part-name">{t.input}</summary><Code value={run.input} /></details>}
    </>
  );
}

function Deliveries({ deliveries, onChange }: { deliveries: Delivery[]; onChange: () => void }) {
  const [limit, setLimit] = useState(20);
  return (
    <LabelledSection name={useStrings().messages}>
      <ul className="list card">{deliveries.slice(0, limit).map((delivery) => <DeliveryItem key={delivery.id} delivery={delivery} onChange={onChange} />)}</ul>
      {deliveries.length > limit && <ShowMore onClick={() => setLimit(limit * 2)} />}
    </LabelledSection>
  );
}

function Actions({ run, stopping, onChange }: { run: Run; stopping: boolean; onChange: () => void }) {
  const t = useStrings();
  const isOwner = useCan("administer");
  const path = { id: run.id };
  const stop = (force: boolean) => api.post("/api/runs/{id}/cancel", { path, body: { force } }).then(onChange);
  const cancel = useAction(() => stop(false));
  const force = useAction(() => stop(true));
  const runAgain = useAction(async () => navigate(href("runs", (await api.post("/api/runs/{id}/again", { path })).id)));

  // A run that had files or a document cannot be repeated, because those are not stored with the run. Only an
  // owner may run a flow that is not published.
  const repeatable = !run.files && run.source !== "draft" && run.source !== "revise" && (isOwner || !run.flow || !!run.version);
  if (run.ended) return repeatable && <Button icon="repeat" title={t.againHint} pending={runAgain.pending} onClick={runAgain.run}>{t.again}</Button>;
  return (
    <>
      {stopping && run.flow && <Button variant="danger" pending={force.pending} onClick={force.run}>{t.force}</Button>}
      <Button icon="stop" pending={cancel.pending} onClick={cancel.run}>{t.cancel}</Button>
    </>
  );
}

const RunGraph = lazy(async () => ({ default: (await import("../flows")).RunGraph }));

/** Shows the graph of a run's flow. The status of each step comes from the same events as the timeline. */
function Graph({ id, entries, onSelect }: { id: string; entries: Entry[]; onSelect: (path: string) => void }) {
  const flow = useQuery(id, (signal) => api.get("/api/runs/{id}/flow", { path: { id }, signal }));
  const steps = useMemo(() => toSteps(entries), [entries]);
  return (
    <Suspense fallback={<Loading />}>
      <QueryView query={flow}>{({ source = "" }) => <RunGraph source={source} steps={steps} onSelect={onSelect} />}</QueryView>
    </Suspense>
  );
}

function RunSummary({ run }: { run: Run }) {
  const t = useStrings();
  const common = useCommonStrings();
  const origin = useDescribeOrigin()(run);
  const [me, canStart] = [useMe(), useCan("start")];
  // Each person has their own names for conversations, so another person's name would open the wrong one.
  const originHref = canStart && (run.schedule ? href("schedules", run.schedule) : run.conversation && run.person === me.name && href("chat", run.conversation));
  const usage = Object.values(run.usage ?? {});
  const total = addUp(usage);
  return (
    <DescriptionList
      className="run-summary"
      rows={[
        [t.person, run.person],
        [t.startedFrom, originHref ? <Link to={originHref}>{origin}</Link> : origin],
        [common.flow, run.flow && (run.version ? `${run.flow}@${run.version}` : `${run.flow} (${t.draft})`)],
        [t.received, <Time exact at={run.created} />],
        [t.inQueue, <Duration from={run.created} to={run.started ?? run.ended} />],
        [t.duration, run.started && run.status !== "interrupted" && <Duration from={run.started} to={run.ended} />],
        [t.tokens, total.input + total.output > 0 && t.inOut(total.input, total.output)],
        [t.cost, (usage.length > 0 || (run.agent && run.ended)) && <Cost total={total} />],
        ["ID", <code>{run.id}</code>],
      ]}
    />
  );
}
