import { useState } from "react";
import { api, type Schemas, useQuery } from "../../api";
import { sleep } from "../../lib/wait";
import { ErrorNotice, Loading } from "../../ui";
import { draftPath } from "../editor/useFlowCheck";
import type { Flow, Part } from "../model/tree.ts";
import { DocumentDrop } from "./DocumentDrop";
import { type SourceDocument, storeDocument, useDocument } from "./documents";
import { SourceView } from "./SourceView";
import { useStrings } from "./strings";

interface Props {
  name: string;
  flow: Flow;
  selected?: string;
  onSelect: (part?: Part) => void;
}

/** The editor's panel that checks the flow's quotes against a document, while the flow is edited. */
export function SourcePanel(props: Props) {
  const t = useStrings();
  const document = useDocument(props.name);
  return (
    <div className="flow-panel">
      {!document && <p className="muted">{t.sourceAbout}</p>}
      <DocumentDrop document={document} onChange={(given) => storeDocument(props.name, given)} />
      {document && <QuoteCheck {...props} document={document} />}
    </div>
  );
}

function QuoteCheck({ name, flow, selected, onSelect, document }: Props & { document: SourceDocument }) {
  const [last, setLast] = useState<Schemas["Grounding"]>();
  const { data, error } = useQuery(flow.text, async (signal) => {
    if (last) await sleep(300, signal);
    return api.post("/api/grounding-checks", { body: { draft: { file: draftPath(name), source: flow.text }, document: document.content }, signal });
  });
  if (data && data !== last) setLast(data);
  if (error) return <ErrorNotice error={error} />;
  return last ? <SourceView grounding={last} selected={selected} onSelect={(key) => onSelect(flow.parts.find((part) => part.key === key))} /> : <Loading />;
}
