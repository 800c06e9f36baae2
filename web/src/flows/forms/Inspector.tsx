import "./forms.css";
import { useState } from "react";
import type { Flow as Published } from "../../api";
import { Button, IconButton, Notice } from "../../ui";
import { summarise } from "../canvas/describe";
import { kindOf, KindTile } from "../canvas/Glyph";
import { useStrings as useCanvasStrings } from "../canvas/strings";
import { addArm, clear, nudge, removePart } from "../model/changes.ts";
import type { Fault } from "../model/faults.ts";
import type { Session } from "../model/session.ts";
import type { Flow, Part, Step } from "../model/tree.ts";
import { Group } from "./compound";
import { KeyField } from "./KeyField";
import { type Key, keysOf } from "./keys.ts";
import { useStrings } from "./strings";
import { FormContext, useForm } from "./useField";

interface Props {
  session: Session;
  flow: Flow;
  part?: Part;
  faults: readonly Fault[];
  library: readonly Published[];
  onMove: () => void;
}

const holders = ["steps", "finally", "branch", "parallel"];

/** The form for the selected step, route or lane. If nothing is selected, it shows the flow's top-level keys. */
export function Inspector({ onMove, ...form }: Props) {
  const t = useStrings();
  const { session, flow, part } = form;
  const { fields } = part ?? flow;
  const faults = form.faults.filter((fault) => fault.owner === (part?.key ?? ""));
  const { required, usual, rare } = keysOf(part);
  const shown: unknown[] = [...required, ...usual, ...rare];
  const [unfolded, setUnfolded] = useState(rare.some((key) => fields.has(key)));
  const field = (name: Key) => <KeyField key={name} name={name} required={required.includes(name)} />;

  return (
    <FormContext value={{ ...form, faults }}>
      <div className="flow-form stack">
        {part ? <Heading part={part} onMove={onMove} /> : <h2>{t.flow}</h2>}
        {[...required, ...usual].map(field)}
        {part?.type === "step" && (part.kind === "branch" || part.kind === "parallel") && <Arms step={part} />}
        {faults.filter(({ field: [key] }) => !shown.includes(key)).map(({ message, field: [key] }, i) => {
          const stray = typeof key === "string" && !holders.includes(key);
          const remove = stray && <Button small onClick={() => session.apply(({ text }) => clear(text, [...(part?.path ?? []), key]))}>{t.remove(key)}</Button>;
          return <Notice key={i} tone="warn" action={remove}>{message}</Notice>;
        })}
        {rare.length > 0 && (
          <details open={unfolded} onToggle={(event) => setUnfolded(event.currentTarget.open)}>
            <summary>{t.more}</summary>
            {unfolded && <div className="stack">{rare.map(field)}</div>}
          </details>
        )}
      </div>
    </FormContext>
  );
}

function Heading({ part, onMove }: { part: Part; onMove: () => void }) {
  const t = useStrings();
  const { kinds } = useCanvasStrings();
  const { session, flow } = useForm();
  const moves = part.type === "step" ? ([[-1, "up", t.moveUp], [1, "down", t.moveDown]] as const) : ([[-1, "back", t.moveLeft], [1, "forward", t.moveRight]] as const);
  return (
    <div className="flow-form-head">
      <KindTile kind={kindOf(part)} />
      <h2 className="grow truncate">{kinds[kindOf(part)]}</h2>
      {part.type === "step" && <Button small variant="ghost" onClick={onMove}>{t.moveTo}</Button>}
      {moves.map(([by, icon, label]) => {
        const move = nudge(flow, part, by);
        return <IconButton key={by} small icon={icon} label={label} disabled={!move} onClick={() => move && session.apply(move)} />;
      })}
      <IconButton small icon="trash" label={t.delete} onClick={() => session.apply((flow) => removePart(flow, part))} />
    </div>
  );
}

function Arms({ step }: { step: Step }) {
  const t = useStrings();
  const words = useCanvasStrings();
  const { session } = useForm();
  const isBranch = step.kind === "branch";
  return (
    <Group label={isBranch ? t.routes : t.lanes}>
      {step.arms.map((arm) => (
        <Button key={arm.key} className="flow-arm-row" onClick={() => session.select(arm.path)}>
          {arm.name || words.unnamed} <span className="muted truncate">{summarise(arm, words)}</span>
        </Button>
      ))}
      <Button small variant="ghost" icon="plus" className="flow-add" onClick={() => session.apply((flow) => addArm(flow, step))}>{isBranch ? t.addRoute : t.addLane}</Button>
    </Group>
  );
}
