import { useState } from "react";
import { api, type Schemas, usePages } from "../api";
import { Button, Card, FormDialog, optionsOf, QueryView, RemoveButton, Select, ShowMore, TextField, useForm } from "../ui";
import { type Target, TargetSelect, useDefaultTarget } from "../ui/TargetSelect";
import { useStrings } from "./strings";

export function Bindings({ channels }: { channels: string[] }) {
  const t = useStrings();
  const [adding, setAdding] = useState(false);
  const bindings = usePages("bindings", (cursor, signal) => api.get("/api/bindings", { query: { cursor }, signal }));
  return (
    <Card flush title={t.bindings} actions={<Button small icon="plus" onClick={() => setAdding(true)}>{t.bind}</Button>}>
      <QueryView query={bindings} empty={<p className="blank">{t.noBindings}</p>}>
        {(items) => (
          <ul className="list">
            {items.map(({ channel, scope, id, agent, flow, session = "thread" }) => (
              <li key={`${channel} ${scope} ${id}`} className="row">
                <div className="grow">
                  <strong>{channel}/{id}</strong> → {agent ?? flow}
                  <p className="minor">{t.scopes[scope]} · {t.sessions[session]}</p>
                </div>
                <RemoveButton label={t.unbind(`${channel}/${id}`)} onRemove={() => api.delete("/api/bindings/{channel}/{scope}/{id}", { path: { channel, scope, id } }).then(bindings.reload)}>
                  {t.unbindHint}
                </RemoveButton>
              </li>
            ))}
          </ul>
        )}
      </QueryView>
      <ShowMore onClick={bindings.more} />
      {adding && <AddBinding channels={channels} onAdded={bindings.reload} onClose={() => setAdding(false)} />}
    </Card>
  );
}

function AddBinding({ channels, onAdded, onClose }: { channels: string[]; onAdded: () => void; onClose: () => void }) {
  const t = useStrings();
  const defaultTarget = useDefaultTarget();
  const [target = defaultTarget, setTarget] = useState<Target>();
  const { form, field } = useForm({ channel: channels[0] ?? "", scope: "sender", id: "", session: "thread" });
  // Other pages show an id with its channel, so it is often pasted that way.
  const [typed, prefix] = [form.id.trim(), `${form.channel}/`];
  const body = { ...form, id: typed.startsWith(prefix) ? typed.slice(prefix.length) : typed, agent: target.agent, flow: target.flow?.name } as Schemas["Binding"];
  return (
    <FormDialog title={t.bind} submit={t.submit} onSubmit={() => api.post("/api/bindings", { body }).then(onAdded)} onClose={onClose}>
      <div className="columns">
        <Select label={t.channel} options={channels} {...field("channel")} />
        <Select label={t.scope} options={optionsOf(t.scopes)} {...field("scope")} />
      </div>
      <TextField required mono label="ID" hint={t.idHint} {...field("id")} />
      <div className="columns">
        <TargetSelect label={t.answerer} value={target} onChange={setTarget} />
        <Select label={t.session} options={optionsOf(t.sessions)} {...field("session")} />
      </div>
    </FormDialog>
  );
}
