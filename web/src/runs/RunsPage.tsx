import { useEffect, useEffectEvent, useRef, useState } from "react";
import { api, type Page as Listed, type Run, useQuery } from "../api";
import { navigate, useParam } from "../lib/router";
import { useCommon } from "../lib/strings";
import { Button, Empty, ErrorState, LinkButton, Loaded, Loading, Page, Select, TextField, useStatusName } from "../ui";
import { useRows } from "../ui/useRows";
import { RunRow, runRowHeight } from "./RunRow";
import { useStrings } from "./strings";

const statuses = ["queued", "running", "waiting", "succeeded", "failed", "cancelled", "interrupted"] as const;

interface Filter {
  search: string;
  status?: Run["status"];
}

export function RunsPage() {
  const t = useStrings();
  const common = useCommon();
  const statusName = useStatusName();
  const [typed, setTyped] = useParam("search");
  const [status, setStatus] = useParam("status");
  const filter = { search: useSettled(typed.trim()), status: statuses.find((known) => known === status) };
  const options = [{ value: "", label: t.anyStatus }, ...statuses.map((value) => ({ value, label: statusName(value) }))];
  const controls = (
    <div className="run-filters" role="search">
      <TextField hideLabel type="search" label={t.search} placeholder={t.searchHint} maxLength={200} value={typed} onChange={setTyped} />
      <Select hideLabel label={common.status} value={status} onChange={setStatus} options={options} />
    </div>
  );
  return (
    <Page fill title={t.runs} actions={controls}>
      <Results key={JSON.stringify(filter)} filter={filter} />
    </Page>
  );
}

/** Returns the text once it has not changed for 200 ms. */
function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(setSettled, 200, text);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

function Results({ filter }: { filter: Filter }) {
  const t = useStrings();
  // While the user is scrolled down, the list is frozen so that rows do not move. A search is never polled, because it
  // may scan every run.
  const [held, setHeld] = useState<Listed<Run>>();
  const newest = useQuery("runs", (signal) => api.get("/api/runs", { query: { ...filter, limit: 100 }, signal }), filter.search || held ? undefined : 3000);
  const empty =
    filter.search || filter.status ? (
      <Empty icon="search" title={t.noMatch} action={<Button onClick={() => navigate("/runs")}>{t.clear}</Button>} />
    ) : (
      <Empty icon="list" title={t.none} action={<LinkButton variant="primary" to="/chat">{t.startChat}</LinkButton>}>{t.noneHint}</Empty>
    );
  return <Loaded query={newest}>{(page) => (page.items.length > 0 ? <Rows filter={filter} listed={held ?? page} onHold={setHeld} /> : empty)}</Loaded>;
}

function Rows({ filter, listed, onHold }: { filter: Filter; listed: Listed<Run>; onHold: (listed?: Listed<Run>) => void }) {
  const t = useStrings();
  const scroller = useRef<HTMLDivElement>(null);
  const [first, end] = useRows(scroller, runRowHeight);
  const { items, next } = listed;

  const wanted = first > 0 && next && end + 50 > items.length ? next : null;
  const older = useQuery(wanted, (signal) => api.get("/api/runs", { query: { ...filter, cursor: next, limit: 500 }, signal }));
  const atTop = first === 0;
  const hold = useEffectEvent((added?: Listed<Run>) => onHold(atTop ? undefined : added ? { items: [...items, ...added.items], next: added.next } : listed));
  useEffect(() => hold(older.data), [atTop, older.data]);

  return (
    <div ref={scroller} className="run-rows">
      <ul aria-label={t.runs} style={{ height: items.length * runRowHeight }}>
        {items.slice(first, end).map((run, i) => <RunRow key={run.id} run={run} at={first + i} />)}
      </ul>
      {older.error ? <ErrorState error={older.error} onRetry={older.reload} /> : wanted && <Loading />}
    </div>
  );
}
