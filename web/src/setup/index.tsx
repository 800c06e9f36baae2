// The part of set-up that other pages import. The forms are loaded only when one is opened.

import { lazy, type ReactNode, Suspense } from "react";
import { useCan } from "../api";
import { useParam } from "../lib/router";
import { Button, IconButton } from "../ui";
import type { ButtonProps } from "../ui/Button";
import { useStrings } from "./strings";
import { type SectionName, sectionNames } from "./useSettings";

export { useAfterSave, useEntries } from "./useSettings";

const EntryDialog = lazy(async () => ({ default: (await import("./EntryDialog")).EntryDialog }));

export function AddEntryButton({ section, children, ...rest }: { section: SectionName; children?: ReactNode } & ButtonProps) {
  const t = useStrings();
  const [, setAdd] = useParam("add");
  return <Button variant="primary" icon="plus" onClick={() => setAdd(section)} {...rest}>{children ?? t.add[section]}</Button>;
}

export function EditEntryButton({ section, name }: { section: SectionName; name: string }) {
  const t = useStrings();
  const [, setEdit] = useParam("edit");
  return <IconButton small icon="edit" label={t.edit(name)} onClick={() => setEdit(`${section}/${name}`)} />;
}

/** Shows the form that the address names, above any page: ?add=SECTION, ?add=SECTION/TYPE or ?edit=SECTION/NAME. */
export function SetupDialog() {
  const [add, setAdd] = useParam("add");
  const [edit, setEdit] = useParam("edit");
  const [first, rest] = (edit || add).split("/");
  const section = sectionNames.find((name) => name === first);
  if (!useCan("administer") || !section) return null;
  return (
    <Suspense>
      <EntryDialog
        section={section}
        {...(edit ? { name: rest } : { type: rest })}
        onPickType={(type) => setAdd(type ? `${section}/${type}` : section)}
        onClose={() => (edit ? setEdit("") : setAdd(""))}
      />
    </Suspense>
  );
}
