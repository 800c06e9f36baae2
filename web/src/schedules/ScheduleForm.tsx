import { useState } from "react";
import { api, type Flow, hasStatus, type Schedule, type Schemas, useCan, useMe, useQuery } from "../api";
import { href, navigate } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { readUnsent, useUnsent, writeUnsent } from "../lib/unsent";
import { FormDialog, keepOpen, Notice, optionsOf, Select, Tabs, TextArea, TextField } from "../ui";
import { TargetSelect, useDefaultTarget } from "../ui/TargetSelect";
import { type Fields, kinds, toFields, toRequest } from "./scheduleFields";
import { ScheduleSettings } from "./ScheduleSettings";
import { useStrings } from "./strings";

const placeOf = (schedule?: Schedule) => `schedule ${schedule?.name ?? ""}`;

/** The dialog that adds a schedule, or changes a stored one. What is typed stays until it is saved or cancelled. */
export function ScheduleForm({ schedule: loaded, onClose }: { schedule?: Schedule; onClose: () => void }) {
  const t = useStrings();
  const common = useCommonStrings();
  // After a conflict, the form shows the other person's version, and the edits apply to that.
  const [theirs, setTheirs] = useState<Schedule>();
  // If more is typed during a save, the form stays open and goes on from the saved version.
  const [saved, setSaved] = useState<Schedule>();
  const [isAdding, setIsAdding] = useState(false);
  const schedule = theirs ?? saved ?? loaded;
  const [isOwner, { ids, name: person }] = [useCan("administer"), useMe()];
  const [unsent, setUnsent] = useUnsent(placeOf(schedule));
  // The revision is the one that the first edit was typed into.
  const { revision = schedule?.revision, ...edits } = JSON.parse(unsent || "{}") as Partial<Fields> & { revision?: string };
  const fields: Fields = { ...toFields(schedule, useDefaultTarget().agent ?? ""), ...edits };
  const edit = (more: Partial<Fields>) => setUnsent(JSON.stringify({ revision, ...edits, ...more }));
  const field = (name: keyof Fields) => ({ value: fields[name] ?? "", onChange: (value: string) => edit({ [name]: value }) });

  const { kind, flow } = fields;
  const published = useQuery(flow || null, (signal) => api.get("/api/flows/{id}", { path: { id: flow }, signal })).data;
  const inputs = inputsOf(published, flow === schedule?.flow ? schedule.input : undefined);

  async function save() {
    const body = toRequest(fields, inputs.map(({ key }) => key), schedule);
    const stored = await (schedule ? replace(schedule.name, { ...body, revision: theirs?.revision ?? revision }) : add(body));
    const latest = readUnsent(person, placeOf(schedule));
    setUnsent("");
    if (latest && latest !== unsent) {
      writeUnsent(person, placeOf(stored), JSON.stringify({ ...(JSON.parse(latest) as Partial<Fields>), revision: stored.revision }));
      setSaved(stored);
      setTheirs(undefined);
      return keepOpen;
    }
    if (!loaded) navigate(href("schedules", stored.name), { replace: true });
  }
  function add(body: Schemas["ScheduleRequest"]) {
    setIsAdding(true);
    return api.post("/api/schedules", { body }).finally(() => setIsAdding(false));
  }
  async function replace(id: string, body: Schemas["ScheduleEdit"]) {
    try {
      return await api.put("/api/schedules/{id}", { path: { id }, body });
    } catch (caught) {
      const stored = hasStatus(caught, 409) && (await api.get("/api/schedules/{id}", { path: { id } }));
      if (!stored || stored.revision === body.revision) throw caught;
      setTheirs(stored);
      throw new Error(t.conflict, { cause: caught });
    }
  }
  function cancel() {
    setUnsent("");
    onClose();
  }

  return (
    <FormDialog keepsEdits title={schedule ? t.editTitle(schedule.name) : t.add} submit={theirs ? t.overwrite : schedule ? t.save : t.submit} onSubmit={save} onCancel={cancel} onClose={onClose}>
      {!schedule && <TextField required readOnly={isAdding} label={t.name} {...field("name")} />}
      <Tabs label={t.when} {...field("kind")} tabs={kinds.map((value) => ({ value, label: t.kinds[value] }))} />
      <div className="columns">
        {kind === "cron" && <TextField required mono label={t.cron} hint={t.cronHint} {...field("cron")} />}
        {kind === "every" && <TextField required mono label={t.interval} hint={t.intervalHint} {...field("every")} />}
        {kind === "at" && <TextField required type="datetime-local" label={t.at} {...field("at")} />}
        <TextField label={t.zone} list="zones" placeholder={t.serverZone} {...field("zone")} />
        <datalist id="zones">{Intl.supportedValuesOf("timeZone").map((zone) => <option key={zone} value={zone} />)}</datalist>
      </div>
      <TargetSelect
        label={t.target}
        value={flow ? { flow: { name: flow } } : { agent: fields.agent }}
        onChange={(target) => edit(target.flow ? { flow: target.flow.name } : { flow: "", agent: target.agent })}
      />
      {!flow && <TextArea required label={t.prompt} {...field("prompt")} />}
      {inputs.map(({ key, ...rest }) => <TextArea key={key} rows={1} label={key} {...rest} {...field(`input.${key}`)} />)}
      {schedule?.from_chat ? (
        <TextField mono disabled label={t.to} hint={t.fromChat} {...field("to")} />
      ) : isOwner ? (
        <TextField mono label={t.to} hint={t.toHint} {...field("to")} />
      ) : (
        (ids.length > 0 || schedule?.to) && <Select label={t.to} options={[{ value: "", label: t.noChat }, ...new Set([...ids, ...(schedule?.to ? [schedule.to] : [])])]} {...field("to")} />
      )}
      <details>
        <summary className="minor">{t.options}</summary>
        <div className="columns">
          <Select label={t.missed} options={optionsOf(t.misses)} {...field("missed")} />
          <Select label={t.overlap} options={optionsOf(t.overlaps)} {...field("overlap")} />
          {!flow && <Select label={t.session} options={optionsOf(t.sessions)} {...field("session")} />}
        </div>
      </details>
      {schedule && <p className="minor">{t.editHint}</p>}
      {saved && !theirs && <Notice tone="warn">{common.typedMeanwhile}</Notice>}
      {theirs && <ScheduleSettings title={t.theirs} schedule={theirs} />}
    </FormDialog>
  );
}

/**
 * Returns the form fields for a flow's inputs, and for any others that the schedule has. The server converts the typed
 * text to the types in the flow's schema.
 */
function inputsOf(flow?: Flow, stored: Schedule["input"] = {}) {
  const { required, properties = {} } = (flow?.inputs ?? {}) as { required?: string[]; properties?: Record<string, { description?: string; default?: unknown }> };
  return Object.keys({ ...properties, ...stored }).map((key) => {
    const { description, default: defaultValue } = properties[key] ?? {};
    return {
      key,
      hint: description,
      placeholder: typeof defaultValue === "string" ? defaultValue : JSON.stringify(defaultValue),
      required: defaultValue === undefined && required?.includes(key),
    };
  });
}
