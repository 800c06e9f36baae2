import { useState } from "react";
import { Badge, Button, Code, TextArea, TextField } from "../ui";
import { useFormStrings } from "./formStrings";
import type { EntryFormState } from "./useEntryForm";

interface Props {
  form: EntryFormState;
  /** The key in the entry. */
  name: string;
  label: string;
  hint?: string;
  error?: string;
  required?: boolean;
}

/** Returns a secret that also suits Standard Webhooks. */
const generateSecret = () => `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(30))))}`;

/** A secret, which the page never gets from the server. A stored one can only be replaced or removed. */
export function SecretField({ form, name, label, hint, error, required }: Props) {
  const t = useFormStrings();
  const [replacing, setReplacing] = useState(false);
  const [generated, setGenerated] = useState<string>();
  const isStored = !!form.base[name]?.secret;
  const typed = form.edits[name];
  const set = (text?: string) => form.edit({ [name]: text });

  if (isStored && !typed && !replacing) {
    return (
      <fieldset className="setup-group">
        <legend>{label}</legend>
        <div className="row wrap">
          {typed === "" ? <Badge tone="warn">{t.willBeRemoved}</Badge> : <Badge tone="ok" icon="check">{t.secretSet}</Badge>}
          {typed === "" ? <Button small onClick={() => set(undefined)}>{t.keep}</Button> : <Button small data-invalid={error && true} onClick={() => setReplacing(true)}>{t.replace}</Button>}
          {typed !== "" && !required && <Button small variant="ghost" onClick={() => set("")}>{t.clear}</Button>}
        </div>
        {error && <p className="field-error">{error}</p>}
      </fieldset>
    );
  }

  function generate() {
    const secret = generateSecret();
    setGenerated(secret);
    set(secret);
  }
  // A stored secret stays if nothing is typed in its place.
  const props = { label, error, mono: true, autoFocus: replacing, required: required && !isStored, value: typed ?? "", onChange: (text: string) => set(text || (isStored ? undefined : "")) };
  const isGenerated = !!typed && typed === generated;
  const isOwnChoice = name === "secret" && form.subject.kind !== "wecom";
  if (name === "private_key") return <TextArea {...props} hint={hint} />;
  return (
    <div className="setup-secret">
      <TextField {...props} type="password" autoComplete="new-password" hint={isGenerated ? t.copyNow : hint} placeholder={isStored ? t.keptIfEmpty : undefined} />
      {isOwnChoice && <Button onClick={generate}>{t.generate}</Button>}
      {isGenerated && <Code value={typed} />}
    </div>
  );
}
