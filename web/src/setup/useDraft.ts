import { useMe } from "../api";
import { createStore, useStore } from "../lib/store";
import { useUnsent } from "../lib/unsent";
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

/** Like useState for a form's draft, but the draft outlives the form. Setting undefined discards it. */
export function useDraft(place: string, fields: Field[]): [Draft | undefined, (next?: Draft) => void] {
  const id = `${useMe().name}\n${place}`;
  const [stored, setStored] = useUnsent(`setup ${place}`);
  const draft = useStore(inMemory)[id] ?? (stored ? (JSON.parse(stored) as Draft) : undefined);
  function set(next?: Draft) {
    inMemory.set({ ...inMemory.get(), [id]: next });
    const storable = Object.entries(next?.edits ?? {}).filter(([key, text = ""]) => !mayHoldSecret(key, text, fieldOf(fields, key), next?.base?.[key]));
    setStored(next ? JSON.stringify({ ...next, edits: Object.fromEntries(storable) }) : "");
  }
  return [draft, set];
}
