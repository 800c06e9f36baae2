import { createStore, persistentStore } from "../lib/store";

const key = persistentStore<string>("key", "");

/** The state of the connection to the server, as seen by the latest request. */
export const connection = createStore<"up" | "down" | "signed-out">("up");

/** Records what a request has shown. After a sign-out it does nothing, so that a late response cannot restart the polling. */
export function reportConnection(state: "up" | "down" | "signed-out"): void {
  if (connection.get() !== "signed-out") connection.set(state);
}

// The key also changes when another tab signs in or out.
key.subscribe(() => connection.set(key.get() ? "up" : "signed-out"));

export const keyHeader = (value = key.get()) => ({ "X-Errand-Key": value });

/** Moves the session key from the URL, where a sign-in link puts it, to localStorage. */
export async function storeKeyFromUrl(): Promise<void> {
  const urlKey = /^#key=([\w-]+)$/.exec(location.hash)?.[1];
  if (!urlKey) return;
  history.replaceState(null, "", location.pathname + location.search);
  // Any site can link here with a key. Test the new key first, so that a wrong key cannot replace a valid one.
  const response = key.get() ? await fetch("/api/me", { headers: keyHeader(urlKey) }).catch(() => null) : null;
  if (response?.status !== 401) key.set(urlKey);
}

export function clearKey(): void {
  key.set("");
  connection.set("signed-out");
}
