import { type Schemas, type Status, useStatus } from "../api";
import { useLocale } from "../lib/i18n";
import { Badge, Card, DescriptionList, QueryView, Time, type Tone, useStatusName } from "../ui";
import { useStrings } from "./strings";

const tones: Record<Schemas["NodeStatus"]["state"], Tone> = { ready: "ok", unready: "warn", silent: "danger" };

/** Shows the nodes of a cluster, or else the one machine. */
export function Nodes() {
  return (
    <QueryView query={useStatus()}>
      {(status) => (status.nodes ? <div className="halves">{status.nodes.map((node) => <Node key={node.name} node={node} status={status} />)}</div> : <Machine status={status} />)}
    </QueryView>
  );
}

function Node({ node, status }: { node: Schemas["NodeStatus"]; status: Status }) {
  const t = useStrings();
  return (
    <Card title={node.name} actions={<Badge tone={tones[node.state]}>{t.states[node.state]}</Badge>}>
      <DescriptionList
        rows={[
          [t.address, <code className="verbatim">{node.url}</code>],
          [t.version, node.version],
          [t.started, <Time exact at={node.since} />],
          [t.agents, node.agents.join(", ")],
          [t.channels, status.channels.filter((channel) => channel.node === node.name).map(({ name }) => name).join(", ")],
          [t.work, t.holds(node.lines, node.clock)],
        ]}
      />
    </Card>
  );
}

function Machine({ status }: { status: Status }) {
  const t = useStrings();
  const [statusName, locale] = [useStatusName(), useLocale()];
  const runs = Object.entries(status.runs).filter(([, count]) => count > 0).map(([name, count]) => `${statusName(name)} ${count}`);
  const tone = { ok: "ok", degraded: "warn", failing: "danger" } as const;
  return (
    <Card title={t.thisMachine} actions={<Badge tone={tone[status.health]}>{t.healths[status.health]}</Badge>}>
      <DescriptionList
        rows={[
          [t.address, status.url && <code className="verbatim">{status.url}</code>],
          [t.version, status.version],
          [t.started, <Time exact at={status.since} />],
          [t.agents, status.agents.map(({ name }) => name).join(", ")],
          [t.channels, status.channels.map(({ name }) => name).join(", ")],
          [t.work, runs.join(" · ") || t.idle],
          [t.data, <code className="verbatim">{status.data}</code>],
          [t.database, `${(status.database_bytes / 2 ** 20).toLocaleString(locale, { maximumFractionDigits: 1 })} MiB`],
        ]}
      />
      <p className="minor">{t.oneMachine}</p>
    </Card>
  );
}
