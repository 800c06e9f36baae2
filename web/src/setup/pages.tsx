import "../agents/agents.css";
import type { ReactNode } from "react";
import { api, fetchAll, type Schemas, useQuery } from "../api";
import { href, Link } from "../lib/router";
import { EmptyState, Icon, type IconName, Page, QueryView, Time } from "../ui";
import { AddEntryButton, EditEntryButton } from ".";
import { usePageStrings } from "./pageStrings";
import { type Entry, useAfterSave, useEntries } from "./useSettings";

function EntriesPage({ section, icon, children }: { section: "projects" | "triggers"; icon: IconName; children: (entry: Entry) => ReactNode }) {
  const { title, none, about } = usePageStrings()[section];
  return (
    <Page title={title} actions={<AddEntryButton section={section} />}>
      <QueryView query={useEntries(section)} empty={<EmptyState icon={icon} title={none}>{about}</EmptyState>}>
        {(entries) => (
          <ul className="list card">
            {entries.map((entry) => (
              <li key={entry.name} className="row">
                <span className="resource-icon"><Icon name={icon} /></span>
                <div className="grow"><strong>{entry.name}</strong>{children(entry)}</div>
                <EditEntryButton section={section} name={entry.name} />
              </li>
            ))}
          </ul>
        )}
      </QueryView>
    </Page>
  );
}

export function ProjectsPage() {
  return (
    <EntriesPage section="projects" icon="branch">
      {({ values }) => <p className="minor verbatim">{[values.repo?.text, values.base?.text, values.forge?.text].filter(Boolean).join(" · ")}</p>}
    </EntriesPage>
  );
}

export function TriggersPage() {
  const triggers = useQuery("triggers", (signal) => fetchAll((query) => api.get("/api/triggers", { query, signal })), 10_000);
  useAfterSave(triggers.reload);
  return (
    <EntriesPage section="triggers" icon="route">
      {({ name }) => triggers.data?.filter((trigger) => trigger.name === name).map((trigger) => <TriggerSummary key={name} trigger={trigger} />)}
    </EntriesPage>
  );
}

function TriggerSummary({ trigger: { name, from, events, agent, flow, last } }: { trigger: Schemas["Trigger"] }) {
  const t = usePageStrings();
  return (
    <>
      <p className="minor verbatim">{from ? `${from}: ${events?.join(", ") ?? ""}` : `POST ${location.origin}${href("triggers", name)}`} → {flow ?? agent}</p>
      <p className="minor verbatim">
        {!last ? t.noEvents : <>{last.at && <Time at={last.at} />} · {last.run ? <Link to={href("runs", last.run)}>{t.outcomes[last.outcome]}</Link> : t.outcomes[last.outcome]}{last.reason && ` · ${last.reason}`}</>}
      </p>
    </>
  );
}
