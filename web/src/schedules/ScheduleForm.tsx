import { api, type Flow, type Schedule, useCan, useMe, useQuery } from "../api";
import { href, navigate } from "../lib/router";
import { useUnsent } from "../lib/unsent";
import { FormDialog, optionsOf, Select, Tabs, TextArea, TextField } from "../ui";
import { TargetSelect, useDefaultTarget } from "../ui/TargetSelect";
import { type Fields, kinds, toFields, toRequest } from "./scheduleFields";
import { useStrings } from "./strings";

/** The dialog that adds a schedule, or changes a stored one. What is typed stays until the dialog is closed. */
export function ScheduleForm({ schedule, onClose }: { schedule?: Schedule; onClose: () => void }) {
  const t = useStrings();
  const [isOwner, { ids }] = [useCan("administer"), useMe()];
  const [unsent, setUnsent] = useUnsent(`schedule ${schedule?.name ?? ""}`);
  const edits = JSON.parse(unsent || "{}") as Partial<Fields>;
  const fields: Fields = { ...toFields(schedule, useDefaultTarget().agent ?? ""), ...edits };
  const edit = (more: Partial<Fields>) => setUnsent(JSON.stringify({ ...edits, ...more }));
  const field = (name: keyof Fields) => ({ value: fields[name] ?? "", onChange: (value: string) => edit({ [name]: value }) });

  const { kind, flow } = fields;
  const published = useQuery(flow || null, (signal) => api.get("/api/flows/{id}", { path: { id: flow }, signal })).data;
  const inputs = inputsOf(published, flow === schedule?.flow ? schedule.input : undefined);

  async function save() {
    const body = toRequest(fields, inputs.map(({ key }) => key), schedule);
    if (schedule) await api.put("/api/schedules/{id}", { path: { id: schedule.name }, body });
    else navigate(href("schedules", (await api.post("/api/schedules", { body })).name), { replace: true });
  }
  function close() {
    setUnsent("");
    onClose();
  }

  return (
    <FormDialog title={schedule ? t.editTitle(schedule.name) : t.add} submit={schedule ? t.save : t.submit} onSubmit={save} onClose={close}>
      {!schedule && <TextField required label={t.name} {...field("name")} />}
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
