import { useCommonStrings } from "../lib/strings";
import { Checkbox, type Option, Select, TextArea, TextField } from "../ui";
import { TargetSelect } from "../ui/TargetSelect";
import { useFieldStrings } from "./fieldStrings";
import { useFormStrings } from "./formStrings";
import { type Field, isMap } from "./layout";
import { MapField } from "./MapField";
import { SecretField } from "./SecretField";
import { isForge } from "./TypePicker";
import type { EntryFormState } from "./useEntryForm";
import { entriesOf } from "./useSettings";
import { toLines } from "./values";

export interface FieldProps {
  form: EntryFormState;
  field: Field;
  error?: string;
}

const longTexts = ["instructions", "system", "setup", "prompt"];
const plainTexts = ["instructions", "system", "prompt", "description", "placeholder", "name"];

/** The control for one key of an entry. */
export function EntryField({ form, field, error }: FieldProps) {
  const t = useFormStrings();
  const { roles } = useCommonStrings();
  const { key, type, required } = field;
  const { section, kind } = form.subject;
  const texts = useFieldStrings();
  const [label, hint] = texts[`${kind}.${key}`] ?? texts[`${section}.${key}`] ?? texts[key] ?? [key];
  const value = form.textOf(key);
  const props = { label, hint, error, required, value, onChange: (text: string) => form.edit({ [key]: text }) };

  if (isMap(field)) return <MapField {...{ form, field, label, hint, error }} />;
  if (type === "secret" || form.base[key]?.secret) return <SecretField {...{ form, label, hint, error, required }} name={key} />;
  if (key === "effects") return <EffectsField {...props} />;
  if (key === "agent") return <TargetField form={form} label={label} error={error} />;

  const choices = choicesFor(form, field, { ...t.choices, ...roles });
  if (choices) {
    const defaultChoice = choices.find((choice) => choice.value === field.default);
    const empty = { value: "", label: t.unset[key] ?? (defaultChoice ? t.defaultIs(defaultChoice.label) : t.default) };
    const current = type === "bool" ? normalizeBool(value) : value;
    const options: Option[] = [empty, ...choices, ...(current && !choices.some((choice) => choice.value === current) ? [current] : [])];
    return <Select {...props} value={current} options={options} />;
  }
  const mono = !plainTexts.includes(key);
  if (type === "list") return <TextArea {...props} mono rows={Math.min(6, Math.max(2, value.split("\n").length))} placeholder={t.onePerLine} />;
  if (longTexts.includes(key) || value.includes("\n")) return <TextArea {...props} mono={mono} />;
  return <TextField {...props} mono={mono} autoCapitalize="off" inputMode={type === "number" ? "decimal" : undefined} placeholder={type === "duration" ? field.default?.replace(/(?<=\D)(0m)?0s$/, "") : field.default} />;
}

const normalizeBool = (text: string) => (/^(true|yes|on)$/i.test(text) ? "true" : /^(false|no|off)$/i.test(text) ? "false" : text);

/** Returns the values that a key can have, or undefined if it takes any text. */
function choicesFor({ settings }: EntryFormState, { key, type, choices }: Field, labels: Partial<Record<string, string>>) {
  const names = (entries: { name: string }[]) => entries.map(({ name }) => ({ value: name, label: name }));
  const labelled = (values: string[]) => values.map((value) => ({ value, label: labels[value] ?? value }));
  if (type === "bool") return labelled(["true", "false"]);
  if (key === "project") return [...names(entriesOf(settings, "projects")), ...labelled(["none"])];
  if (key === "forge" || key === "from") return names(entriesOf(settings, "channels").filter(({ values }) => isForge(values.kind?.text)));
  return choices ? labelled(choices) : undefined;
}

function EffectsField({ label, hint, error, value, onChange }: { label: string; hint?: string; error?: string; value: string; onChange: (text: string) => void }) {
  const { effects } = useFormStrings();
  const chosen = toLines(value);
  const toggle = (effect: string, checked: boolean) => onChange((checked ? [...chosen, effect] : chosen.filter((other) => other !== effect)).join("\n"));
  return (
    <fieldset className="setup-group">
      <legend>{label}</legend>
      <div className="setup-effects">
        {Object.entries(effects).map(([effect, name]) => <Checkbox key={effect} label={name} checked={chosen.includes(effect)} onChange={(checked) => toggle(effect, checked)} />)}
      </div>
      <p className={error ? "field-error" : "field-hint"}>{error ?? hint}</p>
    </fieldset>
  );
}

/** Sets the keys agent and flow, of which an entry has one. */
function TargetField({ form, label, error }: { form: EntryFormState; label: string; error?: string }) {
  const flow = form.textOf("flow");
  const value = flow ? { flow: { name: flow } } : { agent: form.textOf("agent") };
  return <TargetSelect required={false} {...{ label, error, value }} onChange={(target) => form.edit({ agent: target.agent ?? "", flow: target.flow?.name ?? "" })} />;
}
