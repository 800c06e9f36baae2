// Decides which fields a form has, and which of them come first. The server says which keys exist.

import type { Schemas } from "../api";
import type { Entry, SectionName, Settings } from "./useSettings";

export type Field = Schemas["Field"];
export type Preset = Schemas["AgentPreset"];

/** What a form is about. `type` is an agent's preset, or else the kind. It is empty in a section that has no kinds. */
export interface Subject {
  section: SectionName;
  type: string;
  kind: string;
  preset?: Preset;
}

/** The keys that a newcomer needs, by section or by kind. A kind's come first. */
const mainKeys: Partial<Record<string, string[]>> = {
  channels: ["agent", "allow"],
  projects: ["repo", "base", "forge", "setup"],
  people: ["name", "role", "ids", "email", "budget.daily_usd"],
  triggers: ["from", "secret", "event", "if", "agent", "prompt", "input", "to"],
  acp: ["command", "effects", "env"],
  command: ["command", "env"],
  openai: ["url", "model", "key"],
  hermes: ["url", "key"],
  a2a: ["url", "key"],
  telegram: ["token"],
  slack: ["bot_token", "app_token"],
  discord: ["token"],
  feishu: ["app_id", "app_secret", "url"],
  wecom: ["bot_id", "secret"],
  dingtalk: ["client_id", "client_secret"],
  webhook: ["url", "secret"],
  github: ["token", "repos", "project"],
  gitlab: ["url", "token", "repos", "project"],
  gitea: ["url", "token", "repos", "project"],
};

/** A preset gives these keys their values, so the form has them only if the file does. */
const presetKeys = /^(kind|command|install|product|output|prompt|history|effect_args\..*)$/;

export function describeSubject(settings: Settings, section: SectionName, entry?: Entry, newType = ""): Subject {
  const writtenKind = entry?.values.kind?.text?.toLowerCase();
  const type = entry ? (entry.values.preset?.text?.toLowerCase() ?? writtenKind ?? "") : newType;
  const preset = section === "agents" && (!entry || entry.values.preset) ? settings.presets?.find(({ name }) => name === type) : undefined;
  const lacksAdapter = !entry && preset?.advice;
  return { section, type, preset, kind: writtenKind ?? (lacksAdapter ? "command" : (preset?.kind ?? type)) };
}

/** Returns the keys that make a new entry one of this type. */
export function typeKeys({ kind, preset }: Subject): Record<string, string> {
  if (!preset) return kind ? { kind } : {};
  return kind === preset.kind ? { preset: preset.name } : { preset: preset.name, kind };
}

export function layOut(settings: Settings, { section, kind, preset }: Subject, entry?: Entry): { main: Field[]; more: Field[] } {
  const form = settings.sections[section];
  const own = form?.kinds?.[kind] ?? [];
  const isShown = ({ key }: Field) => key !== "preset" && key !== "flow" && (preset ? !presetKeys.test(key) || !!entry?.values[key] : key !== "kind");
  const fields = [...own, ...(form?.fields ?? []).filter(({ key }) => !own.some((field) => field.key === key))]
    .filter(isShown)
    .map((field) => (preset ? { ...field, required: false } : field));
  const first = [...(mainKeys[kind] ?? []), ...(mainKeys[section] ?? [])];
  const main = first.flatMap((key) => fields.filter((field) => field.key === key));
  return { main, more: fields.filter((field) => !main.includes(field)) };
}

/** Returns the keys that the other values rule out. The form hides them, and a save removes them. */
export function unusedKeys(section: SectionName, textOf: (key: string) => string): string[] {
  return section === "triggers" ? [textOf("from") ? "secret" : "strangers", textOf("flow") ? "prompt" : "input"] : [];
}

export const isMap = ({ type }: Field) => type === "map" || type === "secret_map";

/** Reports whether a key is the parent itself, or is nested in it. */
export const isUnder = (key: string, parent: string) => key === parent || key.startsWith(`${parent}.`);

export const fieldOf = (fields: Field[], key: string) => fields.find((field) => field.key === key || (isMap(field) && isUnder(key, field.key)));
