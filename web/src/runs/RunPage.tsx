import "./runs.css";
import { useState } from "react";
import { api, type Delivery, type Run, settled, useAction } from "../api";
import { href, navigate, useParam } from "../lib/router";
import { Output } from "../markdown/Markdown";
import { Button, Code, Loaded, More, Page, StatusBadge } from "../ui";
import { DeliveryItem } from "./DeliveryItem";
import { workerOf } from "./describe";
import type { Entry } from "./entries";
import { EntryDetails, Part } from "./EntryDetails";
import { Graph } from "./Graph";
import { Needs } from "./Needs";
import { Prompt } from "./Prompt";
import { RunFacts } from "./RunFacts";
import { useStrings } from "./strings";
import { Timeline } from "./Timeline";
import { useLiveRun } from "./useLiveRun";

export function RunPage({ id }: { id: string }) {
  const t = useStrings();
  const { state, entries, eventCount, lastAt } = useLiveRun(id);
  const [event, setEvent] = useParam("event");
  const selected = event ? entries.find((entry) => entry.seq === Number(event)) : undefined;
  const select = (entry?: Entry) => setEvent(entry ? String(entry.seq) : "");
  const selectStep = (path: string) => select(entries.findLast((entry) => entry.step === path && /^step\.(started|ended)/.test(entry.type)));
  const known = state.data?.run;

  return (
    <Page
      fill
      title={known ? workerOf(known) : t.run}
      parent={{ to: "/runs", label: t.runs }}
      badge={<span role="status">{known && <StatusBadge status={known.status} />}</span>}
      actions={known && <Actions run={known} stopping={entries.some((entry) => entry.type === "run.stopping")} onChange={state.reload} />}
    >
      <Loaded query={state}>
        {({ run, deliveries }) => (
          <div className={run.flow ? "run of-flow" : "run"}>
            <RunFacts run={run} />
            {run.flow && <section className="run-graph" aria-label={t.graph}><Graph id={id} entries={entries} onSelect={selectStep} /></section>}
            <section className="run-story stack" aria-label={t.result} tabIndex={0}>
              {!run.flow && <Part name={t.prompt}><Prompt run={run} /></Part>}
              <Needs run={run} entries={entries} onChange={state.reload} />
              <Outcome run={run} entries={entries} />
              {deliveries.length > 0 && <Deliveries deliveries={deliveries} onResent={state.reload} />}
            </section>
            <section className="run-trace" aria-label={t.timeline}>
              <div className="pane-head">
                <h2>{t.timeline}</h2>
                <span className="minor">{t.events(eventCount)}</span>
              </div>
              <Timeline entries={entries} lastAt={lastAt} live={!settled(run)} selected={selected} onSelect={select} />
              {selected && <EntryDetails run={id} entry={selected} onClose={() => select()} />}
            </section>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Outcome({ run, entries }: { run: Run; entries: Entry[] }) {
  const t = useStrings();
  const saying = run.flow || settled(run) ? undefined : entries.findLast((entry) => entry.type === "text")?.text;
  const output = saying ?? run.output ?? null;
  const hasInput = Object.keys(run.input ?? {}).length > 0;
  return (
    <>
      {output !== null && <Part name={run.flow ? t.output : t.answer}><Output value={output} /></Part>}
      {hasInput && <details className="part"><summary className="part-name">{t.input}</summary><Code value={run.input} /></details>}
    </>
  );
}

function Deliveries({ deliveries, onResent }: { deliveries: Delivery[]; onResent: () => void }) {
  const [shown, setShown] = useState(20);
  return (
    <Part name={useStrings().messages}>
      <ul className="list card">{deliveries.slice(0, shown).map((one) => <DeliveryItem key={one.id} delivery={one} onResent={onResent} />)}</ul>
      {deliveries.length > shown && <More onClick={() => setShown(shown * 2)} />}
    </Part>
  );
}

function Actions({ run, stopping, onChange }: { run: Run; stopping: boolean; onChange: () => void }) {
  const t = useStrings();
  const path = { id: run.id };
  const stop = (force: boolean) => api.post("/api/runs/{id}/cancel", { path, body: { force } }).then(onChange);
  const cancel = useAction(() => stop(false));
  const force = useAction(() => stop(true));
  const again = useAction(async () => navigate(href("runs", (await api.post("/api/runs/{id}/again", { path })).id)));

  // A run that had files or a document cannot be repeated, because those are not stored with the run.
  const repeatable = !run.files && run.source !== "draft" && run.source !== "revise";
  if (run.ended) return repeatable && <Button icon="repeat" title={t.againHint} pending={again.pending} onClick={again.run}>{t.again}</Button>;
  return (
    <>
      {stopping && run.flow && <Button variant="danger" pending={force.pending} onClick={force.run}>{t.force}</Button>}
      <Button icon="stop" pending={cancel.pending} onClick={cancel.run}>{t.cancel}</Button>
    </>
  );
}
