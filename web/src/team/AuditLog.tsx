import { useState } from "react";
import { api, useQuery } from "../api";
import { showInvisible } from "../lib/text";
import { Button, Card, QueryView, Time } from "../ui";
import { useStrings } from "./strings";

/** Shows the audit log one page at a time, so that a year of it costs no more than a day. */
export function AuditLog() {
  const t = useStrings();
  // The cursors that led to this page. The newest page has none.
  const [cursors, setCursors] = useState<string[]>([]);
  const cursor = cursors.at(-1) ?? "";
  const page = useQuery(cursor, (signal) => api.get("/api/audit", { query: { cursor, limit: 50 }, signal }), cursor ? undefined : 15_000);
  const next = page.data?.next;
  const paging = (
    <div className="row">
      <Button small icon="back" disabled={!cursor} onClick={() => setCursors(cursors.slice(0, -1))}>{t.newer}</Button>
      <Button small icon="forward" disabled={page.data && !next} onClick={() => next && setCursors([...cursors, next])}>{t.older}</Button>
    </div>
  );
  return (
    <Card flush title={t.views.audit} actions={paging}>
      <QueryView query={page}>
        {({ items }) => items.length === 0 ? <p className="blank">{t.noEntries}</p> : (
          <ul className="list">
            {items.map(({ id, at, person, action, subject, detail }) => (
              <li key={id} className="audit-entry">
                <span className="minor numeric"><Time exact at={at} /></span>
                <strong>{person || "–"}</strong>
                <span title={action}>{t.actions[action] ?? action}</span>
                <span><code>{showInvisible(subject)}</code> <span className="minor">{showInvisible(detail ?? "")}</span></span>
              </li>
            ))}
          </ul>
        )}
      </QueryView>
    </Card>
  );
}
