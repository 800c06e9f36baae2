import { Badge } from "../ui";
import { useFormStrings } from "./formStrings";
import { useTypeStrings } from "./typeStrings";
import type { SectionName, Settings } from "./useSettings";

const forges = ["github", "gitlab", "gitea"];
export const isForge = (kind = "") => forges.includes(kind.toLowerCase());

/** The first step of adding an agent or a channel. */
export function TypePicker({ settings, section, onPick }: { settings: Settings; section: SectionName; onPick: (type: string) => void }) {
  const t = useFormStrings();
  const types = useTypeStrings();
  const presets = section === "agents" ? (settings.presets ?? []).toSorted((a, b) => Number(b.installed) - Number(a.installed)) : [];
  const known = Object.keys(types);
  const kinds = Object.keys(settings.sections[section]?.kinds ?? {})
    .filter((kind) => kind !== "echo" && !presets.some(({ name }) => name === kind))
    .sort((a, b) => known.indexOf(a) - known.indexOf(b));
  const kindButtons = (chosen: string[]) => chosen.map((kind) => <button key={kind} type="button" onClick={() => onPick(kind)}>{types[kind]?.title ?? kind}</button>);
  const presetButtons = presets.map(({ name, title, installed }) => (
    <button key={name} type="button" onClick={() => onPick(name)}>{title} {installed && <Badge tone="ok">{t.installed}</Badge>}</button>
  ));
  const groups =
    section === "agents"
      ? ([[t.groups.presets, presetButtons], [t.groups.otherAgents, kindButtons(kinds)]] as const)
      : ([[t.groups.chats, kindButtons(kinds.filter((kind) => !isForge(kind)))], [t.groups.forges, kindButtons(kinds.filter((kind) => isForge(kind)))]] as const);
  return groups.map(([title, buttons]) => (
    <fieldset key={title} className="setup-group">
      <legend>{title}</legend>
      <div className="setup-types">{buttons}</div>
    </fieldset>
  ));
}
