import { createStore, persistentStore, useStore } from "./store";

export type Language = "en" | "zh";

/** The language that the user chose in the settings, or "" if none was chosen. */
export const chosenLanguage = persistentStore<Language | "">("language", "");
/** The language in errand.yaml. */
export const serverLanguage = persistentStore<Language>("server-language", "en");

// The server also reports English when no language is configured, so a Chinese browser takes priority.
const resolveLanguage = () => chosenLanguage.get() || (navigator.language.startsWith("zh") ? "zh" : serverLanguage.get());

export const language = createStore<Language>(resolveLanguage());
for (const source of [chosenLanguage, serverLanguage]) source.subscribe(() => language.set(resolveLanguage()));

/**
 * Returns a hook that gives the strings of the current language. A value can also be a function that formats a string.
 * Both languages must have the same keys.
 *
 *   const useStrings = defineStrings({ steps: (n: number) => `${n} steps` }, { steps: (n) => `${n} 个步骤` });
 */
export function defineStrings<T extends object>(en: T, zh: NoInfer<T>) {
  const tables = { en, zh };
  const useStrings = () => tables[useStore(language)];
  /** `current` returns the strings without a hook, for code outside a component. */
  return Object.assign(useStrings, { current: () => tables[language.get()] });
}

/** Returns the locale for dates and numbers. It is the browser's locale if that matches the page's language. */
export function useLocale(): string {
  const current = useStore(language);
  return /^\w+(-[A-Z]{2}$)?/.exec(navigator.language.startsWith(current) ? navigator.language : current)?.[0] ?? current;
}
