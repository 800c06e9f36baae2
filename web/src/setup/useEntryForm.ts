import { api, useStatus } from "../api";
import { useDefaultTarget } from "../ui/TargetSelect";
import { useFormStrings } from "./formStrings";
import { fieldOf, isUnder, layOut, type Subject, typeKeys, unusedKeys } from "./layout";
import { type Draft, useDraft } from "./useDraft";
import { announceSave, type Entry, findEntry, type Settings } from "./useSettings";
import { changedKeys, toText, toValue, type Values } from "./values";

export type EntryFormState = ReturnType<typeof useEntryForm>;

/** Holds the state of the form for one entry, or for a new one, and tests, saves and removes that entry. */
export function useEntryForm(settings: Settings, subject: Subject, entry?: Entry) {
  const t = useFormStrings();
  const { section, type } = subject;
  const status = useStatus();
  const { main, more } = layOut(settings, subject, entry);
  const fields = [...main, ...more];
  const { kept, readKept, setKept } = useDraft(entry ? `${section}/${entry.name}` : `new ${section}/${type}`, fields);
  const draft: Draft = kept ?? { edits: {}, base: entry?.values };
  const base = draft.base ?? {};
  const name = entry?.name ?? draft.name ?? suggestName(settings, subject);

  const { agent = "" } = useDefaultTarget();
  const initial: Draft["edits"] = entry ? {} : { ...typeKeys(subject), ...(fieldOf(fields, "agent") && { agent }) };
  const edits = { ...initial, ...Object.fromEntries(Object.entries(draft.edits).filter(([, text]) => text !== undefined)) };

  function writtenText(key: string): string {
    const [value, field] = [base[key], fieldOf(fields, key)];
    return value ? toText(value, field) : key === "effects" ? (field?.default ?? "") : "";
  }
  const textOf = (key: string) => edits[key] ?? writtenText(key);
  const unused = unusedKeys(section, textOf);
  const isUsed = (key: string) => !unused.some((parent) => isUnder(key, parent));
  const keys = Object.keys({ ...base, ...edits });

  /** Returns only the keys that differ, so that the rest of the entry stays as it is written. */
  function changes(): Values {
    const isChanged = (key: string) => key in edits && (edits[key] !== writtenText(key) || base[key]?.secret);
    const changed = keys.filter((key) => (isUsed(key) ? isChanged(key) : key in base));
    return Object.fromEntries(changed.map((key) => [key, isUsed(key) ? toValue(key, textOf(key), fieldOf(fields, key)) : {}]));
  }

  /** Returns the file's revision, unless someone else has changed this entry. Changes to other entries are no conflict. */
  async function currentRevision(): Promise<string> {
    const current = await api.get("/api/settings");
    const theirs = findEntry(current, section, name);
    if (!entry && theirs) throw new Error(t.nameTaken(name));
    if (entry && !theirs) throw new Error(t.removedOutside(name));
    const changed = theirs ? changedKeys(base, theirs.values) : [];
    if (!theirs || changed.length === 0) return current.revision;
    setKept({ edits: {}, ...readKept(), base: theirs.values });
    const describe = (value?: Values[string]) => (!value ? t.notSet : value.secret ? t.secretSet : toText(value).replaceAll("\n", ", "));
    throw new Error([t.changedOutside(name), ...changed.map((key) => `${key}: ${describe(base[key])} → ${describe(theirs.values[key])}`)].join("\n"));
  }

  const path = { section, id: name };
  function finish() {
    setKept(undefined);
    status.reload();
    announceSave();
  }

  /** Saves the form. What is typed meanwhile becomes the draft of the saved entry, and `onSaved` is told if there is any. */
  async function save(onSaved: (saved: Settings, hasDraft: boolean) => void) {
    const saved = await api.patch("/api/settings/{section}/{id}", { path, body: { revision: await currentRevision(), values: changes() } });
    const later = Object.entries(readKept()?.edits ?? {}).filter(([key, text]) => text !== undefined && text !== draft.edits[key]);
    finish();
    if (later.length > 0) setKept({ edits: Object.fromEntries(later), base: findEntry(saved, section, name)?.values }, `${section}/${name}`);
    onSaved(saved, later.length > 0);
  }

  return {
    settings,
    subject,
    name,
    main: main.filter(({ key }) => isUsed(key)),
    more: more.filter(({ key }) => isUsed(key)),
    base,
    edits,
    keys,
    hasDraft: !!kept,
    textOf,
    setName: (next: string) => setKept({ ...draft, name: next }),
    /** Sets the texts of some keys. Undefined goes back to what the file has. */
    edit: (texts: Draft["edits"]) => setKept({ ...draft, edits: { ...draft.edits, ...texts } }),
    discard: () => setKept(undefined),
    test: async () => {
      if (!entry) await currentRevision(); // Otherwise the test would use the secrets of the entry that has this name.
      return api.post("/api/settings/{section}/{id}/test", { path, body: { values: changes() } });
    },
    save,
    remove: async () => api.delete("/api/settings/{section}/{id}", { path, query: { revision: await currentRevision() } }).then(finish),
  };
}

function suggestName(settings: Settings, { section, type }: Subject): string {
  let name = type;
  for (let n = 2; findEntry(settings, section, name); n++) name = `${type}-${n}`;
  return name;
}
