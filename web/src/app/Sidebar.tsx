import { useState } from "react";
import { hasRight, useMe, useStatus } from "../api";
import { useInbox } from "../inbox/useInbox";
import { chosenLanguage, language } from "../lib/i18n";
import { Link, pathSegments, usePath } from "../lib/router";
import { persistentStore, useStore } from "../lib/store";
import { Badge, Icon, IconButton, Menu, type MenuItem } from "../ui";
import { Account } from "./Account";
import logo from "./logo.svg";
import { sections } from "./sections";
import { useStrings } from "./strings";

/** The main navigation: a column on a wide screen, and a collapsible bar on a narrow screen. */
export function Sidebar() {
  const t = useStrings();
  const [expanded, setExpanded] = useState(false);
  const [current = "home"] = pathSegments(usePath());
  const me = useMe();
  const status = useStatus().data;
  const inbox = useInbox();
  const count = inbox.count > 0 && `${inbox.count}${(inbox.questions.more ?? inbox.interrupted.more ?? inbox.deliveries.more) ? "+" : ""}`;
  const collapse = () => setExpanded(false);
  return (
    <header className="sidebar" data-expanded={expanded}>
      <div className="brand">
        <Link to="/" onClick={collapse}><img src={logo} alt="" width={24} height={24} />Errand</Link>
        {count && <Link to="/inbox" className="brand-inbox" aria-label={`${t.inbox} ${count}`} onClick={collapse}><Badge tone="warn" icon="inbox">{count}</Badge></Link>}
        <IconButton icon={expanded ? "close" : "menu"} label={t.pages} aria-expanded={expanded} onClick={() => setExpanded(!expanded)} />
      </div>
      <nav aria-label={t.pages}>
        {sections.filter(({ needs }) => hasRight(me, needs)).map(({ name, icon }) => (
          <Link key={name} to={name === "home" ? "/" : `/${name}`} aria-current={name === current ? "page" : undefined} onClick={collapse}>
            <Icon name={icon} />
            <span className="grow">{t[name]}</span>
            {name === "inbox" && count && <Badge tone="warn">{count}</Badge>}
          </Link>
        ))}
      </nav>
      <Account />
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
  const items: MenuItem[] = [
    ...themes.map((name) => ({ label: t.themes[name], checked: currentTheme === name, onSelect: () => theme.set(name) })),
    { label: "English", checked: currentLanguage === "en", onSelect: () => chosenLanguage.set("en"), dividerAbove: true },
    { label: "中文", checked: currentLanguage === "zh", onSelect: () => chosenLanguage.set("zh") },
  ];
  return <Menu variant="ghost" icon="settings" label={t.settings} items={items}>{t.settings}</Menu>;
}
