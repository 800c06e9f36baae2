import { useAction } from "../api";
import { request } from "../api/client";
import { clearKey } from "../api/session";
import { chosenLanguage, language } from "../lib/i18n";
import { persistentStore, useStore } from "../lib/store";
import { Menu, type MenuItem } from "../ui";
import { useStrings } from "./strings";

const themes = ["system", "light", "dark"] as const;
const theme = persistentStore<(typeof themes)[number]>("theme", "system");

function applySettings() {
  document.documentElement.dataset.theme = theme.get();
  document.documentElement.lang = language.get() === "zh" ? "zh-CN" : "en";
}
applySettings();
theme.subscribe(applySettings);
language.subscribe(applySettings);

export function Settings() {
  const t = useStrings();
  const [currentTheme, currentLanguage] = [useStore(theme), useStore(language)];
  const signOut = useAction(() => request("DELETE", "/signin").then(clearKey));
  const items: MenuItem[] = [
    ...themes.map((name) => ({ label: t.themes[name], checked: currentTheme === name, onSelect: () => theme.set(name) })),
    { label: "English", checked: currentLanguage === "en", onSelect: () => chosenLanguage.set("en"), dividerAbove: true },
    { label: "中文", checked: currentLanguage === "zh", onSelect: () => chosenLanguage.set("zh") },
    { label: t.signOut, onSelect: signOut.run, dividerAbove: true },
  ];
  return <Menu variant="ghost" icon="settings" label={t.settings} items={items}>{t.settings}</Menu>;
}
