// Converts between the API's values and the texts of a form. A list is one text, with an item on each line.

import type { Schemas } from "../api/types.ts";
import { toScript } from "../flows/model/command.ts";

type Field = Schemas["Field"];
export type Value = Schemas["SettingsValue"];
export type Values = Record<string, Value>;

export function toText(value: Value, field?: Field): string {
  if (!value.items) return value.text ?? "";
  return field?.type === "command" ? toScript(value.items) : value.items.join("\n");
}

export const toLines = (text: string) => text.split("\n").map((line) => line.trim()).filter(Boolean);

export function toValue(key: string, text: string, field?: Field): Value {
  // Without the key, an agent has the default effects. So "none" must be written.
  if (field?.type === "list") return text.trim() || key === "effects" ? { items: toLines(text) } : {};
  if (!text.trim()) return {};
  return { text: text.includes("\n") ? text : text.trim(), ...(isSecret(key, field) && { secret: true }) };
}

/** Reports whether a key is typed as a password. Under env, its name decides. */
export const isSecret = (key: string, field?: Field) => !!field?.type.startsWith("secret") || (key.startsWith("env.") && /(key|token|secret|password)$/i.test(key));

/** Matches a URL with a user, a password or a query, also while it is being typed. */
const urlWithSecret = /:\/\/[^\s/]*(@|:\d*[^\d\s/])|:\/\/\S*\?/;

/** Reports whether a typed text could hold a secret, and so must stay out of the browser's storage. `replaced` is what the file has. */
export function mayHoldSecret(key: string, text: string, field?: Field, replaced?: Value): boolean {
  const mentionsKey = ["command", "setup"].includes(key) && /key|token|secret|pass/i.test(text);
  const isRisky = isSecret(key, field) || !!replaced?.secret || key.startsWith("env.") || urlWithSecret.test(text) || mentionsKey;
  return isRisky && text !== "";
}

export const changedKeys = (before: Values, after: Values) => Object.keys({ ...before, ...after }).filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
