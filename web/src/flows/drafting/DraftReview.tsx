import { useMemo, useState } from "react";
import { api, ApiError, useAction } from "../../api";
import { href, navigate, useParam } from "../../lib/router";
import { Button, Code, LinkButton, Tabs } from "../../ui";
import { Canvas } from "../canvas/Canvas";
import { useStrings as useEditorStrings } from "../editor/strings";
import { NameDialog } from "../library/NameDialog";
import { readFlow } from "../model/tree.ts";
import { keepDocument } from "./documents";
import { type Proposal, Remarks } from "./Proposed";
import { SourceView } from "./SourceView";
import { useStrings } from "./strings";

/** Shows a proposed flow beside its source document, with buttons to save or discard the flow. */
export function DraftReview({ proposal }: { proposal: Proposal }) {
  const t = useStrings();
  const words = useEditorStrings();
  const { name, source = "", revision, grounding } = proposal;
  const flow = useMemo(() => readFlow(source), [source]);
  const [view, setView] = useParam("view");
  const [selected, setSelected] = useParam("step");
  const [naming, setNaming] = useState(false);

  function keep(saved: string) {
    const [first] = grounding?.files ?? [];
    if (first) keepDocument(saved, { name: first.name, content: { files: grounding?.files } });
  }
  const accept = useAction(async () => {
    try {
      await api.put("/api/drafts/{id}", { path: { id: name }, body: { source, revision } });
      keep(name);
      navigate(href("flows", name));
    } catch (thrown) {
      if (!(thrown instanceof ApiError) || thrown.status !== 409) throw thrown;
      setNaming(true);
    }
  });

  return (
    <div className="flow-split flow-review">
      <div className="flow-main">
        <div className="flow-bar">
          <Tabs label={words.views} value={view === "yaml" ? view : "canvas"} onChange={setView} tabs={(["canvas", "yaml"] as const).map((value) => ({ value, label: words[value] }))} />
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
          <Remarks proposal={proposal} />
          {grounding && <SourceView grounding={grounding} selected={selected} onSelect={setSelected} />}
        </div>
      </aside>
      {naming && <NameDialog title={t.otherName} suggested={`${name}-2`} source={source} onCreated={keep} onClose={() => setNaming(false)} />}
    </div>
  );
}
