import "./editor.css";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { type Flow as Published, type Step, useMe } from "../../api";
import { href, useLeaveGuard, useParam } from "../../lib/router";
import { useStore } from "../../lib/store";
import { useCommonStrings } from "../../lib/strings";
import { Badge, IconButton, Page, Tabs, toast } from "../../ui";
import { Canvas } from "../canvas/Canvas";
import { useProgress } from "../canvas/useProgress";
import { Assistant } from "../drafting/Assistant";
import { SourcePanel } from "../drafting/SourcePanel";
import { Inspector } from "../forms/Inspector";
import { StepPicker } from "../forms/StepPicker";
import { useStrings as useLibraryStrings } from "../library/strings";
import { Versions } from "../library/Versions";
import { addStep } from "../model/changes.ts";
import type { Fault } from "../model/faults.ts";
import { createEditorSession } from "../model/session.ts";
import type { InsertPosition, Kind, Part } from "../model/tree.ts";
import { TestPanel } from "../testing/TestPanel";
import { useUnchangedSteps } from "../testing/useUnchangedSteps";
import { entryAt, parse, samePath, textOf } from "../yaml/document.ts";
import { Actions } from "./Actions";
import { FaultList } from "./FaultList";
import { InvalidInputs } from "./InvalidInputs";
import { useStrings } from "./strings";
import { draftPath, useFlowCheck } from "./useFlowCheck";
import { type DraftFile, useDraftFile } from "./useDraftFile";
import { readKeptEdits, useKeptEdits } from "./useKeptEdits";
import { type Caret, YamlView } from "./YamlView";

const views = ["canvas", "yaml", "versions"] as const;
const panels = ["edit", "test", "assistant", "source"] as const;

interface Props {
  /** The draft's file, as it was last fetched. */
  draft: DraftFile;
  library: readonly Published[];
  onPublished: () => void;
}

export function Editor({ draft, library, onPublished }: Props) {
  const t = useStrings();
  const common = useCommonStrings();
  const { flows } = useLibraryStrings();
  const { name } = draft;
  const [viewParam, setView] = useParam("view");
  const [panelParam, setPanel] = useParam("panel");
  const [stepParam, setStep] = useParam("step");
  const [runId] = useParam("run");
  const view = views.find((each) => each === viewParam) ?? "canvas";
  const panel = panels.find((each) => each === panelParam) ?? "edit";

  const me = useMe();
  const [kept] = useState(() => readKeptEdits(me.name, name));
  const base = kept?.base ?? draft;
  const [session] = useState(() => {
    const created = createEditorSession(base.source ?? "", () => toast(useStrings.current().uneditable, "danger"));
    if (kept) created.apply(() => kept.text);
    kept?.invalid.forEach(created.keepInvalid);
    created.select(created.state.get().flow.parts.find(({ key }) => key === stepParam)?.path);
    return created;
  });
  const { flow, select } = useStore(session.state);
  const part = select && flow.parts.find(({ path }) => samePath(path, select));
  const updateStepParam = useEffectEvent((key: string) => key !== stepParam && setStep(key));
  useEffect(() => void updateStepParam(part?.key ?? ""), [part?.key]);

  const file = useDraftFile(draft, base, session);
  useKeptEdits(me.name, file.saved, session);
  const unsaved = useStore(session.invalid).length > 0 || flow.text !== (file.saved.source ?? "");
  useLeaveGuard(unsaved ? t.leave : undefined, href("flows", name));
  const check = useFlowCheck(name, flow);
  const [steps, setSteps] = useState<Step[]>();
  const run = useProgress(flow, useUnchangedSteps(runId, flow, panel === "test" || !panelParam ? steps : undefined));
  const flowName = textOf(flow.fields.get("name")) || name;
  const newest = library.find((each) => each.name === flowName);

  const [adding, setAdding] = useState<InsertPosition>();
  const [moving, setMoving] = useState<Part>();
  const [caret, setCaret] = useState<Caret>();

  // After a step is added, focus the first empty required field of its form.
  const sidePanel = useRef<HTMLElement>(null);
  const [added, setAdded] = useState(0);
  useEffect(() => {
    const fields = added ? [...(sidePanel.current?.querySelectorAll<HTMLInputElement>(".flow-form :is(input, textarea)") ?? [])] : [];
    (fields.find((field) => field.ariaRequired === "true" && !field.value) ?? fields[0])?.focus();
  }, [added]);

  function add(place: InsertPosition, kind: Kind, value?: string) {
    session.apply((flow) => addStep(flow, place, kind, value));
    setAdding(undefined);
    setPanel("edit");
    setAdded(added + 1);
  }

  function selectPart(picked?: Part) {
    session.select(picked?.path);
    const keepsPanel = panel === "source" || (panel === "test" && runId);
    if (!keepsPanel) setPanel("edit");
  }

  function showFault({ owner, offset }: Fault) {
    session.select(flow.parts.find(({ key }) => key === owner)?.path);
    setCaret({ offset, focus: true });
    if (view === "canvas" && !flow.error) setPanel("edit");
    else setView("yaml");
  }

  function showView(next: (typeof views)[number]) {
    const start = part && entryAt(parse(flow.text), part.path)?.start;
    setCaret(start === undefined ? undefined : { offset: start });
    setView(next === "canvas" ? "" : next);
  }

  function startMove() {
    setMoving(part);
    setView("");
    setPanel("");
  }

  const editing = { faults: check.faults, onAdd: setAdding, onChange: session.apply, moving: moving === part ? moving : undefined, onMoved: () => setMoving(undefined) };
  return (
    <Page
      fill
      title={name}
      parent={{ to: href("flows"), label: flows }}
      badge={<span role="status"><Badge tone={unsaved ? "warn" : "neutral"}>{unsaved ? t.unsaved : t.saved}</Badge></span>}
      actions={<Actions {...{ session, file, flowName, library, onPublished }} />}
    >
      <div className="flow-split">
        <div className="flow-main">
          <div className="flow-bar"><Tabs label={t.views} value={view} onChange={showView} tabs={views.map((value) => ({ value, label: t[value] }))} /></div>
          {view === "canvas" && <Canvas flow={flow} selected={part?.key} onSelect={selectPart} run={run} editing={editing} />}
          {view === "yaml" && <YamlView session={session} text={flow.text} faults={check.faults} caret={caret} />}
          {view === "versions" && <Versions newest={newest} draft={flow.text} onRestore={(text) => session.apply(() => ({ text }))} />}
          <InvalidInputs session={session} />
          <FaultList check={check} onPick={showFault} />
        </div>
        <aside ref={sidePanel} className="flow-side" aria-label={t.panels} data-open={!!panelParam}>
          <div className="flow-bar">
            <Tabs label={t.panels} value={panel} onChange={setPanel} tabs={panels.map((value) => ({ value, label: t[value] }))} />
            <IconButton className="flow-collapse" icon="down" label={common.close} onClick={() => setPanel("")} />
          </div>
          {panel === "edit" && flow.error && <div className="flow-panel"><p className="muted">{t.broken}</p></div>}
          {panel === "edit" && !flow.error && (
            <div key={part?.type === "lane" ? [part.parent.path, part.parent.arms.indexOf(part)].join() : part?.path.join()} className="flow-panel">
              <Inspector {...{ session, flow, part, library }} faults={check.faults} onMove={startMove} />
            </div>
          )}
          <div className="flow-panel" hidden={panel !== "test"}>
            <TestPanel flow={flow} target={{ draft: { file: draftPath(name), source: flow.text } }} step={run?.progress.steps.get(part?.key ?? "")?.path} onSteps={setSteps} />
          </div>
          <Assistant hidden={panel !== "assistant"} session={session} file={file} text={flow.text} />
          {panel === "source" && <SourcePanel name={name} flow={flow} selected={part?.key} onSelect={selectPart} />}
        </aside>
      </div>
      {adding && <StepPicker place={adding} library={library} onPick={(kind, value) => add(adding, kind, value)} onClose={() => setAdding(undefined)} />}
    </Page>
  );
}
