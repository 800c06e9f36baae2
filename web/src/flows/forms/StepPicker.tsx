import { useState } from "react";
import type { Flow as Published } from "../../api";
import { Dialog, TextField } from "../../ui";
import { KindTile } from "../canvas/Glyph";
import { useStrings as useCanvasStrings } from "../canvas/strings";
import { type Kind, kinds, type Place } from "../model/tree.ts";
import { useAgents } from "./references";
import { useStrings } from "./strings";

interface Props {
  place: Place;
  library: readonly Published[];
  onPick: (kind: Kind, value?: string) => void;
  onClose: () => void;
}

interface Offer {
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
  const wanted = search.trim().toLowerCase();
  const rank = ({ kind, title, about, value }: Offer) => [title, value ?? kind, about].findIndex((text) => text.toLowerCase().includes(wanted));
  const matching = (offers: Offer[]) => offers.filter((offer) => rank(offer) >= 0).sort((a, b) => rank(a) - rank(b));

  const allowed = kinds.filter((kind) => kind !== "end" || !place.block.tidies);
  const steps = matching(allowed.map((kind) => ({ kind, title: names[kind], about: t.kinds[kind] })));
  const flows = matching(library.map(({ name, description }) => ({ kind: "use", title: name, about: description, value: name })));
  const pick = ({ kind, value }: Offer) => onPick(kind, kind === "agent" ? agent : value);
  const [first] = [...steps, ...flows];

  const grid = (offers: Offer[]) => (
    <div className="flow-offers">
      {offers.map((offer) => (
        <button key={offer.title} type="button" onClick={() => pick(offer)}>
          <KindTile kind={offer.kind} />
          <span className="flow-words"><strong className="truncate">{offer.title}</strong> <span className="flow-summary truncate">{offer.about}</span></span>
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
