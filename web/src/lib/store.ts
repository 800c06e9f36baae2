import { useSyncExternalStore } from "react";

/** An observable value outside React. Components read it with useStore. */
export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

export function createStore<T>(value: T): Store<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      if (Object.is(next, value)) return;
      value = next;
      listeners.forEach((listener) => listener());
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** Returns a store that is saved in localStorage and shared by all tabs. */
export function persistentStore<T extends string>(name: string, fallback: T): Store<T> {
  const item = `errand.${name}`;
  const read = () => (localStorage.getItem(item) as T | null) ?? fallback;
  const store = createStore(read());
  addEventListener("storage", () => store.set(read()));
  return {
    ...store,
    set(value) {
      localStorage.setItem(item, value);
      store.set(value);
    },
  };
}

export const useStore = <T>(store: Store<T>): T => useSyncExternalStore(store.subscribe, store.get);
