import { useState } from "react";
import { useAction, useStatus } from "../api";
import { request } from "../api/client";
import { clearKey } from "../api/session";
import { useInbox } from "../inbox/useInbox";
import { chosenLanguage, language } from "../lib/i18n";
import { Link, pathSegments, usePath } from "../lib/router";
import { persistentStore, useStore } from "../lib/store";
import { Badge, Icon, IconButton, Menu, type MenuItem } from "../ui";
import logo from "./logo.svg";
import { useStrings } from "./strings";

const sections = [
  ["home", "home"],
  ["chat", "chat"],
  ["inbox", "inbox"],
  ["runs", "list"],
  ["flows", "flow"],
  ["schedules", "clock"],
  ["agents", "agent"],
  ["channels", "channel"],
] as const;

/** The main navigation: a column on a wide screen, and a collapsible bar on a narrow screen. */
export function Sidebar() {
  const t = useStrings();
  const [expanded, setExpanded] = useState(false);
  const [current = "home"] = pathSegments(usePath());
  const status = useStatus().data;
  const inbox = useInbox();
  const count = inbox.count > 0 && `${inbox.count}${(inbox.questions.more ?? inbox.interrupted.more) ? "+" : ""}`;
  const collapse = () => setExpanded(false);
  return (
    <header className="sidebar" data-expanded={expanded}>
      <div className="brand">
        <Link to="/" onClick={collapse}><img src={logo} alt="" width={24} height={24} />Errand</Link>
        {count && <Link to="/inbox" className="brand-inbox" aria-label={`${t.inbox} ${count}`} onClick={collapse}><Badge tone="warn" icon="inbox">{count}</Badge></Link>}
        <IconButton icon={expanded ? "close" : "menu"} label={t.pages} aria-expanded={expanded} onClick={() => setExpanded(!expanded)} />
      </div>
      <nav aria-label={t.pages}>
        {sections.map(([name, icon]) => (
          <Link key={name} to={name === "home" ? "/" : `/${name}`} aria-current={name === current ? "page" : undefined} onClick={collapse}>
            <Icon name={icon} />
            <span className="grow">{t[name]}</span>
            {name === "inbox" && count && <Badge tone="warn">{count}</Badge>}
          </Link>
        ))}
      </nav>
      <div className="sidebar-foot">
        <Settings />
        <span className="truncate muted" title={status?.version}>{status?.version}</span>
      </div>
    </header>
  );
}

const themes = ["system", "light", "dark"] as const;
const theme = persistentStore<(typeof themes)[number]>("theme", "system");

function applySettings() {
  document.documentElement.dataset.theme = theme.get();
  document.documentElement.lang = language.get() === "zh" ? "zh-CN" : "en";
}
applySettings();
theme.subscribe(applySettings);
language.subscribe(applySettings);

function Settings() {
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
