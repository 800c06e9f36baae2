import { useState } from "react";
import { useStatus } from "../api";
import { useInbox } from "../inbox/useInbox";
import { Link, pathSegments, usePath } from "../lib/router";
import { Badge, Icon, IconButton } from "../ui";
import logo from "./logo.svg";
import { Settings } from "./Settings";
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
