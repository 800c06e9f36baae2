import { useEffect, useEffectEvent, useRef, useState } from "react";
import { api, type Page as ListPage, type Run, useCan, useQuery } from "../api";
import { navigate, useParam } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { Button, EmptyState, ErrorState, LinkButton, Loading, Notice, Page, QueryView, Select, TextField, useStatusName } from "../ui";
import { useVisibleRows } from "../ui/useVisibleRows";
import { RunRow, runRowHeight, searchRowHeight } from "./RunRow";
import { useStrings } from "./strings";

const statuses = ["queued", "running", "waiting", "succeeded", "failed", "cancelled", "interrupted"] as const;

interface Filter {
  search: string;
  status?: Run["status"];
}

export function RunsPage() {
  const t = useStrings();
  const common = useCommonStrings();
  const statusName = useStatusName();
  const [searchParam, setSearchParam] = useParam("search");
  const [status, setStatus] = useParam("status");
  const filter = { search: useDebounced(searchParam.trim()), status: statuses.find((known) => known === status) };
  const options = [{ value: "", label: t.anyStatus }, ...statuses.map((value) => ({ value, label: statusName(value) }))];
  const controls = (
    <div className="run-filters" role="search">
      <TextField hideLabel type="search" label={t.search} placeholder={t.searchHint} maxLength={200} value={searchParam} onChange={setSearchParam} />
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
function useDebounced(text: string): string {
  const [debounced, setDebounced] = useState(text);
  useEffect(() => {
    const timer = setTimeout(setDebounced, 200, text);
    return () => clearTimeout(timer);
  }, [text]);
  return debounced;
}

function Results({ filter }: { filter: Filter }) {
  const t = useStrings();
  const canStart = useCan("start");
  // While the user is scrolled down, the list is frozen so that rows do not move. A search is never polled, because it
  // may read many runs.
  const [frozen, setFrozen] = useState<ListPage<Run>>();
  const newest = useQuery("runs", (signal) => api.get("/api/runs", { query: { ...filter, limit: 100 }, signal }), filter.search || frozen ? undefined : 3000);
  const empty =
    filter.search || filter.status ? (
      <EmptyState icon="search" title={t.noMatch} action={<Button onClick={() => navigate("/runs")}>{t.clear}</Button>} />
    ) : (
      <EmptyState icon="list" title={t.none} action={canStart && <LinkButton variant="primary" to="/chat">{t.startChat}</LinkButton>}>{t.noneHint}</EmptyState>
    );
  return (
    <>
      {newest.data?.indexing && <div className="run-indexing"><Notice>{t.indexing}</Notice></div>}
      <QueryView query={newest}>{(page) => (page.items.length > 0 ? <Rows filter={filter} loaded={frozen ?? page} onFreeze={setFrozen} /> : empty)}</QueryView>
    </>
  );
}

function Rows({ filter, loaded, onFreeze }: { filter: Filter; loaded: ListPage<Run>; onFreeze: (loaded?: ListPage<Run>) => void }) {
  const t = useStrings();
  const scroller = useRef<HTMLDivElement>(null);
  const rowHeight = filter.search ? searchRowHeight : runRowHeight;
  const [first, end] = useVisibleRows(scroller, rowHeight);
  const { items, next } = loaded;

  const nextCursor = first > 0 && next && end + 50 > items.length ? next : null;
  const older = useQuery(nextCursor, (signal) => api.get("/api/runs", { query: { ...filter, cursor: next, limit: 500 }, signal }));
  const atTop = first === 0;
  const updateFrozen = useEffectEvent((added?: ListPage<Run>) => onFreeze(atTop ? undefined : added ? { items: [...items, ...added.items], next: added.next } : loaded));
  useEffect(() => updateFrozen(older.data), [atTop, older.data]);

  return (
    <div ref={scroller} className="run-rows">
      <ul aria-label={t.runs} style={{ height: items.length * rowHeight }}>
        {items.slice(first, end).map((run, i) => <RunRow key={run.id} run={run} index={first + i} height={rowHeight} />)}
      </ul>
      {older.error ? <ErrorState error={older.error} onRetry={older.reload} /> : nextCursor && <Loading />}
    </div>
  );
}
