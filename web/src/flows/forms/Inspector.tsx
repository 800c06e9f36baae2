import "./forms.css";
import { useState } from "react";
import type { Flow as Published } from "../../api";
import { Button, IconButton, Notice } from "../../ui";
import { summarise } from "../canvas/describe";
import { kindOf, KindTile } from "../canvas/KindTile";
import { useStrings as useCanvasStrings } from "../canvas/strings";
import { addArm, clear, moveByOne, removePart } from "../model/changes.ts";
import type { Fault } from "../model/faults.ts";
import type { EditorSession } from "../model/session.ts";
import type { Flow, Part, Step } from "../model/tree.ts";
import { FieldGroup } from "./compoundFields";
import { KeyField } from "./KeyField";
import { type Key, keysOf } from "./keys.ts";
import { useStrings } from "./strings";
import { FormContext, useFormContext } from "./useField";

interface Props {
  session: EditorSession;
  flow: Flow;
  part?: Part;
  faults: readonly Fault[];
  library: readonly Published[];
  onMove: () => void;
}

const nestingKeys = ["steps", "finally", "branch", "parallel"];

/** The form for the selected step, route or lane. If nothing is selected, it shows the flow's top-level keys. */
export function Inspector({ onMove, ...form }: Props) {
  const t = useStrings();
  const { session, flow, part } = form;
  const { fields } = part ?? flow;
  const faults = form.faults.filter((fault) => fault.owner === (part?.key ?? ""));
  const { required, common, advanced } = keysOf(part);
  const shown: unknown[] = [...required, ...common, ...advanced];
  const [expanded, setExpanded] = useState(advanced.some((key) => fields.has(key)));
  const field = (name: Key) => <KeyField key={name} name={name} required={required.includes(name)} />;

  return (
    <FormContext value={{ ...form, faults }}>
      <div className="flow-form stack">
        {part ? <PartHeading part={part} onMove={onMove} /> : <h2>{t.flow}</h2>}
        {[...required, ...common].map(field)}
        {part?.type === "step" && (part.kind === "branch" || part.kind === "parallel") && <ArmList step={part} />}
        {faults.filter(({ field: [key] }) => !shown.includes(key)).map(({ message, field: [key] }, i) => {
          const isUnknownKey = typeof key === "string" && !nestingKeys.includes(key);
          const remove = isUnknownKey && <Button small onClick={() => session.apply(({ text }) => clear(text, [...(part?.path ?? []), key]))}>{t.remove(key)}</Button>;
          return <Notice key={i} tone="warn" action={remove}>{message}</Notice>;
        })}
        {advanced.length > 0 && (
          <details open={expanded} onToggle={(event) => setExpanded(event.currentTarget.open)}>
            <summary>{t.more}</summary>
            {expanded && <div className="stack">{advanced.map(field)}</div>}
          </details>
        )}
      </div>
    </FormContext>
  );
}

function PartHeading({ part, onMove }: { part: Part; onMove: () => void }) {
  const t = useStrings();
  const { kinds } = useCanvasStrings();
  const { session, flow } = useFormContext();
  const moves = part.type === "step" ? ([[-1, "up", t.moveUp], [1, "down", t.moveDown]] as const) : ([[-1, "back", t.moveLeft], [1, "forward", t.moveRight]] as const);
  return (
    <div className="flow-form-head">
      <KindTile kind={kindOf(part)} />
      <h2 className="grow truncate">{kinds[kindOf(part)]}</h2>
      {part.type === "step" && <Button small variant="ghost" onClick={onMove}>{t.moveTo}</Button>}
      {moves.map(([by, icon, label]) => {
        const move = moveByOne(flow, part, by);
        return <IconButton key={by} small data-repeatable icon={icon} label={label} disabled={!move} onClick={() => move && session.apply(move)} />;
      })}
      <IconButton small icon="trash" label={t.delete} onClick={() => session.apply((flow) => removePart(flow, part))} />
    </div>
  );
}

function ArmList({ step }: { step: Step }) {
  const t = useStrings();
  const canvasStrings = useCanvasStrings();
  const { session } = useFormContext();
  const isBranch = step.kind === "branch";
  return (
    <FieldGroup label={isBranch ? t.routes : t.lanes}>
      {step.arms.map((arm) => (
        <Button key={arm.key} className="flow-arm-row" onClick={() => session.select(arm.path)}>
          {arm.name || canvasStrings.unnamed} <span className="muted truncate">{summarise(arm, canvasStrings)}</span>
        </Button>
      ))}
      <Button small variant="ghost" icon="plus" className="flow-add" onClick={() => session.apply((flow) => addArm(flow, step))}>{isBranch ? t.addRoute : t.addLane}</Button>
    </FieldGroup>
  );
}
