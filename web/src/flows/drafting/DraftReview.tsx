import { useMemo, useState } from "react";
import { api, hasStatus, useAction } from "../../api";
import { href, navigate, useParam } from "../../lib/router";
import { Button, Code, LinkButton, Tabs } from "../../ui";
import { Canvas } from "../canvas/Canvas";
import { useStrings as useEditorStrings } from "../editor/strings";
import { NameDialog } from "../library/NameDialog";
import { readFlow } from "../model/tree.ts";
import { storeDocument } from "./documents";
import { type Proposal, ProposalSummary } from "./Proposal";
import { SourceView } from "./SourceView";
import { useStrings } from "./strings";

/** Shows a proposed flow beside its source document, with buttons to save or discard the flow. */
export function DraftReview({ proposal }: { proposal: Proposal }) {
  const t = useStrings();
  const editorStrings = useEditorStrings();
  const { name, source = "", revision, grounding } = proposal;
  const flow = useMemo(() => readFlow(source), [source]);
  const [view, setView] = useParam("view");
  const [selected, setSelected] = useParam("step");
  const [naming, setNaming] = useState(false);

  function storeSource(saved: string) {
    const [first] = grounding?.files ?? [];
    if (first) storeDocument(saved, { name: first.name, content: { files: grounding?.files } });
  }
  const accept = useAction(async () => {
    try {
      await api.put("/api/drafts/{id}", { path: { id: name }, body: { source, revision } });
      storeSource(name);
      navigate(href("flows", name));
    } catch (caught) {
      if (!hasStatus(caught, 409)) throw caught;
      setNaming(true);
    }
  });

  return (
    <div className="flow-split flow-review">
      <div className="flow-main">
        <div className="flow-bar">
          <Tabs label={editorStrings.views} value={view === "yaml" ? view : "canvas"} onChange={setView} tabs={(["canvas", "yaml"] as const).map((value) => ({ value, label: editorStrings[value] }))} />
        </div>
        {view === "yaml" ? <div className="flow-panel flow-text"><Code value={source} /></div> : <Canvas flow={flow} selected={selected} onSelect={(part) => setSelected(part?.key ?? "")} />}
      </div>
      <aside className="flow-side" aria-label={t.proposal}>
        <div className="flow-bar">
          <h2 className="grow truncate">{name}</h2>
          <LinkButton to={href("flows")}>{t.discard}</LinkButton>
          <Button variant="primary" pending={accept.pending} onClick={accept.run}>{t.acceptDraft}</Button>
        </div>
        <div className="flow-panel">
          <ProposalSummary proposal={proposal} />
          {grounding && <SourceView grounding={grounding} selected={selected} onSelect={setSelected} />}
        </div>
      </aside>
      {naming && <NameDialog title={t.otherName} suggested={`${name}-2`} source={source} onCreated={storeSource} onClose={() => setNaming(false)} />}
    </div>
  );
}
