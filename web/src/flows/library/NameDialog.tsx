import { useState } from "react";
import { api } from "../../api";
import { href, navigate } from "../../lib/router";
import { FormDialog, TextField } from "../../ui";
import { writeText } from "../model/changes.ts";
import { readFlow } from "../model/tree.ts";
import { useStrings } from "./strings";

interface Props {
  title: string;
  suggested?: string;
  source: string;
  onCreated?: (name: string) => void;
  onClose: () => void;
}

/** Asks for a name, saves `source` as a new draft with that name, and opens the draft. */
export function NameDialog({ title, suggested = "", source, onCreated, onClose }: Props) {
  const t = useStrings();
  const [name, setName] = useState(suggested);
  async function create() {
    // Update the `name` key. Otherwise, publishing the copy would create a new version of the original.
    const named = readFlow(source).fields.has("name") ? writeText(source, ["name"], name) : source;
    await api.put("/api/drafts/{id}", { path: { id: name }, body: { source: named } });
    onCreated?.(name);
    navigate(href("flows", name), { force: true });
  }
  return (
    <FormDialog title={title} submit={t.create} onSubmit={create} onClose={onClose}>
      <TextField label={t.name} hint={t.nameHint(name)} mono required pattern="[a-z0-9][a-z0-9_\-]*" maxLength={64} value={name} onChange={(typed) => setName(typed.toLowerCase().replaceAll(" ", "-"))} />
    </FormDialog>
  );
}
