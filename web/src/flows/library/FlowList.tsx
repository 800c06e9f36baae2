import { useState } from "react";
import { api, useCan, useQuery } from "../../api";
import { href, Link, useParam } from "../../lib/router";
import { Badge, Button, Card, EmptyState, LinkButton, Notice, Page, QueryView, TextField, Time } from "../../ui";
import { type Catalogue, readCatalogue, versionName } from "./catalogue";
import { NameDialog } from "./NameDialog";
import { useStrings } from "./strings";

export function FlowList() {
  const t = useStrings();
  const isOwner = useCan("administer");
  const query = useQuery("flows", (signal) => readCatalogue(isOwner, signal));
  const [search, setSearch] = useParam("search");
  const [naming, setNaming] = useState(false);
  const matchesSearch = (...texts: string[]) => texts.some((text) => text.toLowerCase().includes(search.trim().toLowerCase()));
  const actions = isOwner && (
    <>
      <LinkButton icon="spark" to="/flows?draft=new">{t.draftIt}</LinkButton>
      <Button variant="primary" icon="plus" onClick={() => setNaming(true)}>{t.newFlow}</Button>
    </>
  );
  return (
    <Page title={t.flows} actions={actions}>
      {isOwner && <IgnoredFiles />}
      <QueryView query={query}>
        {({ drafts, library }) =>
          drafts.length + library.length === 0 ? (
            <EmptyState icon="flow" title={t.noFlows}>{isOwner ? t.noFlowsAbout : t.noneOffered}</EmptyState>
          ) : (
            <>
              <TextField type="search" label={t.search} placeholder={t.search} hideLabel value={search} onChange={setSearch} />
              {isOwner && <Drafts drafts={drafts.filter(({ name }) => matchesSearch(name))} library={library} empty={search ? t.noMatch : t.noDrafts} />}
              <Library library={library.filter(({ name, description }) => matchesSearch(name, description))} empty={search ? t.noMatch : t.noLibrary} />
            </>
          )
        }
      </QueryView>
      {naming && <NameDialog title={t.newFlow} source={"steps: []\n"} onClose={() => setNaming(false)} />}
    </Page>
  );
}

function IgnoredFiles() {
  const t = useStrings();
  const files = useQuery("ignored", (signal) => api.get("/api/drafts", { query: { ignored: true, limit: 20 }, signal })).data?.items ?? [];
  return files.length > 0 && <Notice tone="warn">{t.ignored}{files.map(({ name, problem }) => <p key={name}><code>flows/{name}</code>: {problem}</p>)}</Notice>;
}

function Drafts({ drafts, library, empty }: Catalogue & { empty: string }) {
  const t = useStrings();
  const versions = new Map(library.map(({ name, version }) => [name, version]));
  if (drafts.length === 0) return <Card title={t.drafts}><p className="muted">{empty}</p></Card>;
  return (
    <Card title={t.drafts} flush>
      <table className="table flow-list">
        <thead><tr><th>{t.name}</th><th>{t.published}</th><th className="end wide-only">{t.changed}</th></tr></thead>
        <tbody>
          {drafts.map(({ name, flow = name, modified }) => {
            const version = versions.get(flow);
            return (
              <tr key={name}>
                <td><Link to={href("flows", name)}>{name}</Link> {flow !== name && <span className="minor">{t.publishedAs(flow)}</span>}</td>
                <td>{version ? <Badge tone="ok">{t.versionN(version)}</Badge> : <Badge>{t.unpublished}</Badge>}</td>
                <td className="end muted wide-only"><Time at={modified} /></td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </Card>
  );
}

function Library({ library, empty }: Pick<Catalogue, "library"> & { empty: string }) {
  const t = useStrings();
  if (library.length === 0) return <Card title={t.library}><p className="muted">{empty}</p></Card>;
  return (
    <Card title={t.library} flush>
      <table className="table flow-list">
        <thead><tr><th>{t.name}</th><th className="end wide-only">{t.steps}</th><th className="end">{t.version}</th><th className="end wide-only">{t.published}</th></tr></thead>
        <tbody>
          {library.map((flow) => (
            <tr key={flow.name}>
              <td>
                <Link to={href("flows", versionName(flow))}>{flow.name}</Link> {flow.capability && <Badge tone="accent">{t.capability}</Badge>}
                <p className="muted truncate">{flow.description}</p>
              </td>
              <td className="end numeric wide-only">{flow.steps}</td>
              <td className="end numeric">{flow.version}</td>
              <td className="end muted wide-only">{flow.published && <Time at={flow.published} />}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}
