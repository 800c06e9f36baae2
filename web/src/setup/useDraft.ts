import { useMe } from "../api";
import { createStore, useStore } from "../lib/store";
import { readUnsent, useUnsent, writeUnsent } from "../lib/unsent";
import { type Field, fieldOf } from "./layout";
import { mayHoldSecret, type Values } from "./values";

/** What has been typed in a form, and not saved yet. */
export interface Draft {
  name?: string;
  /** The typed text of each key. An empty text removes its key. */
  edits: Partial<Record<string, string>>;
  /** The entry's values when the typing began. */
  base?: Values;
}

/** The whole drafts, with their secrets. They last only until a reload. */
const inMemory = createStore<Partial<Record<string, Draft>>>({});

const parse = (stored: string) => (stored ? (JSON.parse(stored) as Draft) : undefined);

/** Like useState for a form's draft, but the draft outlives the form. */
export function useDraft(place: string, fields: Field[]) {
  const person = useMe().name;
  const idOf = (at: string) => `${person}\n${at}`;
  const [stored] = useUnsent(`setup ${place}`);
  const kept = useStore(inMemory)[idOf(place)] ?? parse(stored);

  /** Returns the draft as it is now. After a request, `kept` may be out of date. */
  const readKept = () => inMemory.get()[idOf(place)] ?? parse(readUnsent(person, `setup ${place}`));

  /** Sets this form's draft, or that of another place. Undefined discards it. */
  function setKept(next?: Draft, at = place) {
    inMemory.set({ ...inMemory.get(), [idOf(at)]: next });
    const storable = Object.entries(next?.edits ?? {}).filter(([key, text = ""]) => !mayHoldSecret(key, text, fieldOf(fields, key), next?.base?.[key]));
    writeUnsent(person, `setup ${at}`, next ? JSON.stringify({ ...next, edits: Object.fromEntries(storable) }) : "");
  }
  return { kept, readKept, setKept };
}
