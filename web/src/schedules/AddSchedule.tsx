import { useState } from "react";
import { api, type Flow, type Schemas, useCan, useMe } from "../api";
import { href, navigate } from "../lib/router";
import { FormDialog, optionsOf, Select, Tabs, TextArea, TextField, useForm } from "../ui";
import { type Target, TargetSelect, useDefaultTarget } from "../ui/TargetSelect";
import { useStrings } from "./strings";

const kinds = ["cron", "every", "at"] as const;
const defaults = { name: "", cron: "0 9 * * 1-5", every: "1h", at: "", prompt: "", to: "", missed: "once", overlap: "skip", session: "fresh" };

export function AddSchedule({ onClose }: { onClose: () => void }) {
  const t = useStrings();
  const defaultTarget = useDefaultTarget();
  const [target = defaultTarget, setTarget] = useState<Target>();
  const [kind, setKind] = useState<(typeof kinds)[number]>("cron");
  const [input, setInput] = useState<Record<string, string>>({});
  const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const { form, field } = useForm({ ...defaults, zone: ownZone });
  const isOwner = useCan("administer");
  const { ids } = useMe();
  const inputs = inputsOf(target.flow);

  async function add() {
    const { name, cron, every, at, zone, prompt, to, missed, overlap, session } = form;
    const timing = kind === "cron" ? { cron, zone } : kind === "every" ? { every } : { at: new Date(at).toISOString(), zone: ownZone };
    const filledInputs = Object.fromEntries(inputs.flatMap(({ key }) => (input[key] ? [[key, input[key]]] : [])));
    const work = target.flow ? { flow: target.flow.name, input: filledInputs } : { agent: target.agent, prompt, session };
    const body = { name: name.trim(), ...timing, ...work, to: to.trim(), missed, overlap } as Schemas["ScheduleRequest"];
    navigate(href("schedules", (await api.post("/api/schedules", { body })).name), { replace: true });
  }

  return (
    <FormDialog title={t.add} submit={t.submit} onSubmit={add} onClose={onClose}>
      <TextField required label={t.name} {...field("name")} />
      <Tabs label={t.when} value={kind} onChange={setKind} tabs={kinds.map((value) => ({ value, label: t.kinds[value] }))} />
      {kind === "cron" && (
        <div className="columns">
          <TextField required mono label={t.cron} hint={t.cronHint} {...field("cron")} />
          <TextField label={t.zone} list="zones" {...field("zone")} />
          <datalist id="zones">{Intl.supportedValuesOf("timeZone").map((zone) => <option key={zone} value={zone} />)}</datalist>
        </div>
      )}
      {kind === "every" && <TextField required mono label={t.interval} hint={t.intervalHint} {...field("every")} />}
      {kind === "at" && <TextField required type="datetime-local" label={t.at} hint={t.yourZone} {...field("at")} />}
      <TargetSelect label={t.target} value={target} onChange={setTarget} />
      {!target.flow && <TextArea required label={t.prompt} {...field("prompt")} />}
      {inputs.map(({ key, ...rest }) => <TextField key={key} label={key} {...rest} value={input[key] ?? ""} onChange={(value) => setInput({ ...input, [key]: value })} />)}
      {isOwner && <TextField mono label={t.to} hint={t.toHint} {...field("to")} />}
      {!isOwner && ids.length > 0 && <Select label={t.to} options={[{ value: "", label: t.noChat }, ...ids]} {...field("to")} />}
      <details>
        <summary className="minor">{t.options}</summary>
        <div className="columns">
          <Select label={t.missed} options={optionsOf(t.misses)} {...field("missed")} />
          <Select label={t.overlap} options={optionsOf(t.overlaps)} {...field("overlap")} />
          {!target.flow && <Select label={t.session} options={optionsOf(t.sessions)} {...field("session")} />}
        </div>
      </details>
    </FormDialog>
  );
}

/** Returns the form fields for a flow's inputs. The server converts the typed text to the types in the flow's schema. */
function inputsOf(flow?: Flow) {
  const schema = (flow?.inputs ?? {}) as { required?: string[]; properties?: Record<string, { description?: string; default?: unknown }> };
  return Object.entries(schema.properties ?? {}).map(([key, { description, default: defaultValue }]) => ({
    key,
    hint: description,
    placeholder: typeof defaultValue === "string" ? defaultValue : JSON.stringify(defaultValue),
    required: defaultValue === undefined && schema.required?.includes(key),
  }));
}
