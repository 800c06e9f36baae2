import "./home.css";
import { AgentList } from "../agents/AgentList";
import { api, useAction, useCan, useQuery, useStatus } from "../api";
import { ChannelList } from "../channels/ChannelList";
import { useInbox } from "../inbox/useInbox";
import { href, Link, navigate } from "../lib/router";
import { RunRow } from "../runs/RunRow";
import { Button, Card, LinkButton, Notice, Page } from "../ui";
import { GetStarted } from "./GetStarted";
import sample from "./sample.yaml?raw";
import { useStrings } from "./strings";

export function HomePage() {
  const t = useStrings();
  const [isOwner, canStart] = [useCan("administer"), useCan("start")];
  const hasAgents = !!useStatus().data?.agents.length;
  const { count } = useInbox();
  const recent = useQuery("recent", (signal) => api.get("/api/runs", { query: { limit: 5 }, signal }), 10_000).data?.items ?? [];
  return (
    <Page title={t.home}>
      <div className="welcome">
        <h2>{t.welcome}</h2>
        <p className="muted">{canStart ? t.pitch : t.viewerPitch}</p>
      </div>
      {count > 0 && <Notice tone="warn" action={<Link to="/inbox">{t.openInbox}</Link>}>{t.waiting(count)}</Notice>}
      {isOwner ? <Installation /> : canStart && hasAgents && <Card flush title={t.agents}><AgentList /></Card>}
      {recent.length > 0 && (
        <Card flush title={t.recent} actions={cardLink("/runs", t.allRuns)}>
          <ul className="run-list">{recent.map((run) => <RunRow key={run.id} run={run} />)}</ul>
        </Card>
      )}
    </Page>
  );
}

const cardLink = (to: string, label: string) => <LinkButton small variant="ghost" to={to}>{label}</LinkButton>;

/** The owner's part of the page: the first steps, the agents' health, the sample flow and the channels. */
function Installation() {
  const t = useStrings();
  const status = useStatus().data;
  const runSample = useAction(async () => {
    const { id } = await api.post("/api/runs", { body: { draft: { file: "sample.yaml", source: sample } } });
    navigate(href("runs", id));
  });
  return (
    <>
      <GetStarted />
      <Card flush title={t.agents} actions={cardLink("/agents", t.manage)}>
        <AgentList problemsOnly />
      </Card>
      <div className="halves">
        <Card title={t.sample}>
          <p className="muted">{t.sampleHint}</p>
          <div className="row wrap">
            <Button variant="primary" icon="play" pending={runSample.pending} onClick={runSample.run}>{t.runSample}</Button>
            <LinkButton to="/flows">{t.build}</LinkButton>
          </div>
        </Card>
        {!!status?.channels.length && <Card flush title={t.channels} actions={cardLink("/channels", t.manage)}><ChannelList channels={status.channels} /></Card>}
      </div>
    </>
  );
}
