import { type KeyboardEvent, useId, useState } from "react";
import { Button, isComposing, TextField } from "../ui";
import type { FieldProps } from "./EntryField";
import { useFormStrings } from "./formStrings";
import { SecretField } from "./SecretField";
import { isSecret } from "./values";

/** A key with keys of its own, such as env. A name with an empty value is left out of the file. */
export function MapField({ form, field, label, hint, error }: FieldProps & { label: string; hint?: string }) {
  const t = useFormStrings();
  const listId = useId();
  const [newName, setNewName] = useState("");
  const prefix = `${field.key}.`;
  // A preset's first variable is its API key, which gets a field without asking.
  const [usual, ...suggestions] = field.key === "env" ? (form.subject.preset?.variables ?? []) : [];
  const keys = [...new Set([...(usual ? [prefix + usual] : []), ...form.keys.filter((key) => key.startsWith(prefix))])];

  function add() {
    const key = prefix + newName.trim();
    if (key !== prefix && !keys.includes(key)) form.edit({ [key]: "" });
    setNewName("");
  }
  function addOnEnter(event: KeyboardEvent) {
    if (event.key !== "Enter" || isComposing(event)) return;
    event.preventDefault();
    add();
  }

  return (
    <fieldset className="setup-group">
      <legend>{label}</legend>
      {keys.map((key) =>
        isSecret(key, field) || form.base[key]?.secret ? (
          <SecretField key={key} form={form} name={key} label={key.slice(prefix.length)} />
        ) : (
          <TextField key={key} mono label={key.slice(prefix.length)} value={form.textOf(key)} onChange={(text) => form.edit({ [key]: text })} />
        ),
      )}
      <div className="setup-add-key">
        <TextField mono hideLabel label={t.newKey(label)} placeholder={t.newName} list={listId} error={error} hint={hint} value={newName} onChange={setNewName} onKeyDown={addOnEnter} />
        <Button icon="plus" onClick={add}>{t.addKey}</Button>
        <datalist id={listId}>{suggestions.map((name) => <option key={name} value={name} />)}</datalist>
      </div>
    </fieldset>
  );
}
