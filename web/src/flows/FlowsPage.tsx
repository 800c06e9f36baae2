import "./flows.css";
import { useState } from "react";
import { api, useCan, useQuery } from "../api";
import { href, pathSegments, useParam, usePath } from "../lib/router";
import { ErrorState, Loading, Page, Restricted } from "../ui";
import { DraftPage } from "./drafting/DraftPage";
import { Editor } from "./editor/Editor";
import { readCatalogue } from "./library/catalogue";
import { FlowList } from "./library/FlowList";
import { PublishedFlow } from "./library/PublishedFlow";
import { useStrings } from "./library/strings";

/**
 * Routes the flow pages: /flows is the list, /flows?draft=… drafts a flow, /flows/NAME edits a draft, and /flows/NAME@2
 * shows a version.
 */
export function FlowsPage() {
  const t = useStrings();
  const [, name] = pathSegments(usePath());
  const [drafting] = useParam("draft");
  if (name) return <FlowPage key={name} name={name} />;
  return drafting ? <Restricted title={t.draftIt} needs="administer"><DraftPage /></Restricted> : <FlowList />;
}

function FlowPage({ name }: { name: string }) {
  const t = useStrings();
  const isOwner = useCan("administer");
  const { data, error, reload } = useQuery(name, async (signal) => {
    const catalogue = await readCatalogue(isOwner, signal);
    const options = { path: { id: name }, signal };
    if (catalogue.drafts.some((draft) => draft.name === name)) return { ...catalogue, draft: await api.get("/api/drafts/{id}", options) };
    return { ...catalogue, published: await api.get("/api/flows/{id}", options) };
  });
  // Keep the editor open even if its file is deleted.
  const draft = data && "draft" in data ? data.draft : undefined;
  const [opened, setOpened] = useState(draft);
  if (draft && draft !== opened) setOpened(draft);

  if (data && opened) return <Editor draft={opened} library={data.library} onPublished={reload} />;
  if (data && "published" in data) return <PublishedFlow {...data} />;
  return <Page title={name} parent={{ to: href("flows"), label: t.flows }}>{error ? <ErrorState error={error} onRetry={reload} /> : <Loading />}</Page>;
}
