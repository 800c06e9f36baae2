import { useMemo, useState } from "react";
import { api, type Flow as Published, type Step, useCan } from "../../api";
import { href, navigate, useParam } from "../../lib/router";
import { useCommonStrings } from "../../lib/strings";
import { Badge, Button, Code, FormDialog, LinkButton, Menu, Page, Tabs } from "../../ui";
import { Canvas } from "../canvas/Canvas";
import { useProgress } from "../canvas/useProgress";
import { useStrings as useEditorStrings } from "../editor/strings";
import { readFlow } from "../model/tree.ts";
import { TestPanel } from "../testing/TestPanel";
import { readYaml } from "../yaml/values.ts";
import { type Catalogue, versionName } from "./catalogue";
import { NameDialog } from "./NameDialog";
import { useStrings } from "./strings";
import { Versions } from "./Versions";

const views = ["canvas", "yaml", "versions"] as const;

/** The page of a published version, which can be viewed and run but not edited. */
export function PublishedFlow({ published, drafts, library }: Catalogue & { published: Published }) {
  const t = useStrings();
  const editorStrings = useEditorStrings();
  const common = useCommonStrings();
  const isOwner = useCan("administer");
  const { name, version = 0, source = "", description } = published;
  const flow = useMemo(() => readFlow(source), [source]);
  const [viewParam, setView] = useParam("view");
  const [selected, setSelected] = useParam("step");
  const view = views.find((each) => each === viewParam) ?? "canvas";
  const part = flow.parts.find(({ key }) => key === selected);
  const [steps, setSteps] = useState<Step[]>();
  const run = useProgress(flow, steps);
  const [dialog, setDialog] = useState<"draft" | "withdraw">();

  async function withdraw() {
    await api.delete("/api/flows/{id}", { path: { id: name } });
    navigate(href("flows"));
  }
  const actions = isOwner && (
    <>
      {drafts.some((draft) => draft.name === name) ? (
        <LinkButton icon="edit" to={href("flows", name)}>{t.openDraft}</LinkButton>
      ) : (
        <Button icon="edit" onClick={() => setDialog("draft")}>{t.makeDraft}</Button>
      )}
      <Menu label={common.actions} items={[{ label: t.withdraw, icon: "trash", danger: true, onSelect: () => setDialog("withdraw") }]} />
    </>
  );
  return (
    <Page fill title={name} parent={{ to: href("flows"), label: t.flows }} badge={<Badge tone="ok">{t.versionN(version)}</Badge>} actions={actions}>
      <div className="flow-split">
        <div className="flow-main">
          <div className="flow-bar"><Tabs label={editorStrings.views} value={view} onChange={setView} tabs={views.map((value) => ({ value, label: editorStrings[value] }))} /></div>
          {view === "canvas" && <Canvas flow={flow} selected={part?.key} onSelect={(picked) => setSelected(picked?.key ?? "")} run={run} />}
          {view === "yaml" && <div className="flow-panel flow-text"><Code value={source} /></div>}
          {view === "versions" && <Versions newest={library.find((each) => each.name === name)} />}
        </div>
        <aside className="flow-side" aria-label={t.run}>
          <div className="flow-panel">
            {description && <p>{description}</p>}
            <TestPanel flow={flow} target={{ flow: versionName(published) }} takesFiles={published.takes_files ?? false} step={run?.progress.steps.get(selected)?.path} onSteps={setSteps} />
            {part && <><h2>{part.name}</h2><Code value={readYaml(source, part.path)} /></>}
          </div>
        </aside>
      </div>
      {dialog === "draft" && <NameDialog title={t.makeDraft} suggested={name} source={source} onClose={() => setDialog(undefined)} />}
      {dialog === "withdraw" && (
        <FormDialog title={t.withdrawTitle(name)} submit={t.withdrawNow} danger onSubmit={withdraw} onClose={() => setDialog(undefined)}>
          <p>{t.withdrawAbout}</p>
        </FormDialog>
      )}
    </Page>
  );
}
