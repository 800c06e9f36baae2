import { useEffect } from "react";
import { api, type Query, type Schemas, useQuery } from "../api";
import { createStore } from "../lib/store";

export const sectionNames = ["agents", "channels", "projects", "people", "triggers"] as const;
export type SectionName = (typeof sectionNames)[number];
export type Settings = Schemas["Settings"];
export type Entry = Schemas["SettingsEntry"];

const saveCount = createStore(0);

export const announceSave = () => saveCount.set(saveCount.get() + 1);

/** Calls `reload` whenever a form has changed the config. */
export const useAfterSave = (reload: () => void) => useEffect(() => saveCount.subscribe(reload), [reload]);

export function useSettings(): Query<Settings> {
  const query = useQuery("settings", (signal) => api.get("/api/settings", { signal }));
  useAfterSave(query.reload);
  return query;
}

export const entriesOf = (settings: Settings, section: SectionName) => settings.sections[section]?.entries ?? [];

export const findEntry = (settings: Settings, section: SectionName, name?: string) => entriesOf(settings, section).find((entry) => entry.name === name);

export function useEntries(section: SectionName): Query<Entry[]> {
  const query = useSettings();
  return { ...query, data: query.data && entriesOf(query.data, section) };
}
