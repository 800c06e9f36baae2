import "./team.css";
import { href, navigate } from "../lib/router";
import { Page, Tabs } from "../ui";
import { AuditLog } from "./AuditLog";
import { Nodes } from "./Nodes";
import { People } from "./People";
import { useStrings } from "./strings";

const views = { people: People, audit: AuditLog, nodes: Nodes };
const names = ["people", "audit", "nodes"] as const;

export function TeamPage({ view }: { view?: string }) {
  const t = useStrings();
  const current = names.find((name) => name === view) ?? "people";
  const View = views[current];
  return (
    <Page title={t.team}>
      <Tabs label={t.team} value={current} onChange={(name) => navigate(href("team", name), { replace: true })} tabs={names.map((value) => ({ value, label: t.views[value] }))} />
      <View />
    </Page>
  );
}
