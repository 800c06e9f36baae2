import { useState } from "react";
import type { Flow as Published } from "../../api";
import { Dialog, TextField } from "../../ui";
import { KindTile } from "../canvas/KindTile";
import { useStrings as useCanvasStrings } from "../canvas/strings";
import { type InsertPosition, type Kind, kinds } from "../model/tree.ts";
import { useAgents } from "./referenceFields";
import { useStrings } from "./strings";

interface Props {
  place: InsertPosition;
  library: readonly Published[];
  onPick: (kind: Kind, value?: string) => void;
  onClose: () => void;
}

interface StepOption {
  kind: Kind;
  title: string;
  about: string;
  value?: string;
}

/** A dialog that lists the step kinds and the published flows. Enter picks the first match of the search. */
export function StepPicker({ place, library, onPick, onClose }: Props) {
  const t = useStrings();
  const names = useCanvasStrings().kinds;
  const [agent] = useAgents();
  const [search, setSearch] = useState("");
  const query = search.trim().toLowerCase();
  const rank = ({ kind, title, about, value }: StepOption) => [title, value ?? kind, about].findIndex((text) => text.toLowerCase().includes(query));
  const matching = (options: StepOption[]) => options.filter((option) => rank(option) >= 0).sort((a, b) => rank(a) - rank(b));

  const allowed = kinds.filter((kind) => kind !== "end" || !place.block.inFinally);
  const steps = matching(allowed.map((kind) => ({ kind, title: names[kind], about: t.kinds[kind] })));
  const flows = matching(library.map(({ name, description }) => ({ kind: "use", title: name, about: description, value: name })));
  const pick = ({ kind, value }: StepOption) => onPick(kind, kind === "agent" ? agent : value);
  const [first] = [...steps, ...flows];

  const grid = (options: StepOption[]) => (
    <div className="flow-step-options">
      {options.map((option) => (
        <button key={option.title} type="button" onClick={() => pick(option)}>
          <KindTile kind={option.kind} />
          <span className="flow-label"><strong className="truncate">{option.title}</strong> <span className="flow-summary truncate">{option.about}</span></span>
        </button>
      ))}
    </div>
  );
  return (
    <Dialog title={t.addStep} onClose={onClose} onSubmit={() => first && pick(first)}>
      <TextField label={t.search} placeholder={t.search} hideLabel value={search} onChange={setSearch} />
      {steps.length > 0 && grid(steps)}
      {flows.length > 0 && <><h3>{t.library}</h3>{grid(flows)}</>}
      {!first && <p className="muted">{t.noMatch}</p>}
    </Dialog>
  );
}
