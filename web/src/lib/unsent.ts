// Holds what a person has typed and not yet sent or saved. It lasts as long as the tab, through a reload or a sign-out.

import { useSyncExternalStore } from "react";
import { useMe } from "../api/useMe";
import { createStore } from "./store";

const item = "errand.unsent";
const texts = createStore(JSON.parse(sessionStorage.getItem(item) ?? "{}") as Record<string, string>);

texts.subscribe(() => {
  try {
    sessionStorage.setItem(item, JSON.stringify(texts.get()));
  } catch {
    sessionStorage.removeItem(item); // The storage is full, so the texts last only until a reload.
  }
});

const keyOf = (person: string, place: string) => `${person}\n${place}`;

export const readUnsent = (person: string, place: string) => texts.get()[keyOf(person, place)] ?? "";

export function writeUnsent(person: string, place: string, text: string): void {
  const key = keyOf(person, place);
  const others = Object.entries(texts.get()).filter(([other]) => other !== key);
  texts.set(Object.fromEntries(text ? [...others, [key, text]] : others));
}

/** Among the places that begin with `prefix` and have a text, finds the one last typed in. Returns the rest of its name. */
export function lastUnsentPlace(person: string, prefix: string): string | undefined {
  const start = keyOf(person, prefix);
  return Object.keys(texts.get()).findLast((key) => key.startsWith(start))?.slice(start.length);
}

/** Like useState for a field's text, but the text outlives the component. Only the person who typed it gets it back. */
export function useUnsent(place: string): [string, (next: string | ((current: string) => string)) => void] {
  const { name } = useMe();
  const text = useSyncExternalStore(texts.subscribe, () => readUnsent(name, place));
  return [text, (next) => writeUnsent(name, place, typeof next === "string" ? next : next(readUnsent(name, place)))];
}
