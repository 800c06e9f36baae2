import { useEffect, useRef, useState } from "react";
import { api, fetchAll, useAction, useCan, useMe, useQuery } from "../api";
import { useLeaveGuard } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { Button, Code, Dialog, ErrorNotice, Notice, optionsOf, Select, TextField, useForm } from "../ui";
import { useStrings } from "./strings";

/** The dialog that makes a token, and then shows its secret. The secret is kept nowhere but in this component. */
export function NewToken({ person, onCreated, onClose }: { person: string; onCreated: () => void; onClose: () => void }) {
  const t = useStrings();
  const common = useCommonStrings();
  const [me, isOwner] = [useMe(), useCan("administer")];
  const people = useQuery(isOwner ? "people" : null, (signal) => fetchAll((query) => api.get("/api/people", { query, signal }))).data ?? [];
  const { form, field } = useForm({ person: person || me.name, note: "", expires: "30d" });
  const [secret, setSecret] = useState<string>();
  const create = useAction(async () => {
    setSecret((await api.post("/api/tokens", { body: form })).token);
    onCreated();
  }, { inline: true });

  if (secret) return <Secret secret={secret} onClose={onClose} />;
  const footer = (
    <>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" pending={create.pending}>{t.create}</Button>
    </>
  );
  return (
    <Dialog title={t.newToken} onClose={onClose} onSubmit={create.run} footer={footer}>
      <TextField label={t.note} hint={t.noteHint} maxLength={200} readOnly={create.pending} {...field("note")} />
      {isOwner && <Select label={t.person} hint={t.personHint} options={[...new Set([me.name, form.person, ...people.map(({ name }) => name)])]} {...field("person")} />}
      <Select label={t.lifetime} options={optionsOf(t.lifetimes)} {...field("expires")} />
      <ErrorNotice error={create.error} />
    </Dialog>
  );
}

function Secret({ secret, onClose }: { secret: string; onClose: () => void }) {
  const t = useStrings();
  useLeaveGuard(t.leaveSecret, "/access");
  // The focus would be on Close, where a second Enter loses the secret.
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => box.current?.focus(), []);
  return (
    <Dialog title={t.yourToken} onClose={onClose} footer={<Button variant="primary" onClick={onClose}>{t.done}</Button>}>
      <Notice tone="warn">{t.shownOnce}</Notice>
      <div ref={box} tabIndex={-1}><Code value={secret} /></div>
      <p className="minor verbatim">{t.tokenUse(location.origin)}</p>
    </Dialog>
  );
}
