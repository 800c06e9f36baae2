import { type KeyboardEvent, memo, useEffectEvent, useLayoutEffect, useRef } from "react";
import { classes } from "../lib/classes";
import { formatDuration, useNow } from "../lib/time";
import { Icon } from "../ui";
import { useRows } from "../ui/useRows";
import { useDescribe } from "./describe";
import type { Entry } from "./entries";
import { useStrings } from "./strings";

const rowHeight = 30;

interface Props {
  entries: Entry[];
  /** The time of the last event. */
  lastAt?: string;
  /** True while the run is active. The time scale then extends to the current time, and the list scrolls to new entries. */
  live: boolean;
  selected?: Entry;
  onSelect: (entry: Entry) => void;
}

/** A virtual list of a run's entries. Each row has a bar that shows when the entry was in progress. */
export function Timeline({ entries, lastAt, live, selected, onSelect }: Props) {
  const t = useStrings();
  const scroller = useRef<HTMLDivElement>(null);
  const [first, end] = useRows(scroller, rowHeight);
  const now = useNow(live ? undefined : Number.MAX_SAFE_INTEGER);
  const start = Date.parse(entries[0]?.at ?? "");
  const finish = Math.max(now, Date.parse(lastAt ?? ""));
  const at = selected ? entries.indexOf(selected) : -1;

  // If the run has been active while shown, scroll to new entries, unless the user has scrolled up or selected a row.
  const seen = useRef({ rows: 0, live });
  const follow = useEffectEvent((list: HTMLElement, rows: number) => {
    const wasAtEnd = list.scrollTop + list.clientHeight >= (seen.current.rows - 1) * rowHeight;
    seen.current = { rows, live: live || seen.current.live };
    if (seen.current.live && wasAtEnd && !selected) list.scrollTop = rows * rowHeight;
  });
  useLayoutEffect(() => {
    if (scroller.current) follow(scroller.current, entries.length);
  }, [entries.length]);

  useLayoutEffect(() => {
    const list = scroller.current;
    if (list && at >= 0) list.scrollTop = Math.min(at * rowHeight, Math.max(list.scrollTop, (at + 1) * rowHeight - list.clientHeight));
  }, [at]);

  function press(event: KeyboardEvent) {
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: Infinity }[event.key];
    const entry = to === undefined ? undefined : entries[Math.max(0, Math.min(to, entries.length - 1))];
    if (!entry) return;
    event.preventDefault();
    onSelect(entry);
  }

  return (
    <div ref={scroller} className="timeline" role="listbox" tabIndex={0} aria-label={t.timeline} aria-busy={entries.length === 0} aria-activedescendant={at >= first && at < end ? `entry-${selected?.seq}` : undefined} onKeyDown={press}>
      <div style={{ height: entries.length * rowHeight }}>
        {entries.slice(first, end).map((entry, i) => (
          <div
            key={entry.seq}
            id={`entry-${entry.seq}`}
            className="entry"
            role="option"
            aria-selected={entry === selected}
            aria-posinset={first + i + 1}
            aria-setsize={entries.length}
            style={{ top: (first + i) * rowHeight, height: rowHeight }}
            onClick={() => onSelect(entry)}
          >
            <Cells entry={entry} start={start} finish={finish} />
          </div>
        ))}
      </div>
    </div>
  );
}

const Cells = memo(function Cells({ entry, start, finish }: { entry: Entry; start: number; finish: number }) {
  const { icon, tone, title, summary } = useDescribe()(entry);
  const from = Date.parse(entry.at);
  const took = (entry.open ? finish : Date.parse(entry.until ?? entry.at)) - from;
  const share = (milliseconds: number) => `${(100 * milliseconds) / (finish - start || 1)}%`;
  const inStep = entry.step && entry.type !== "step.started" && entry.type !== "step.ended";
  return (
    <>
      <span className="entry-time wide-only">+{formatDuration(from - start)}</span>
      <span className={classes("row grow", `tone-${tone}`, inStep && "entry-inner")}>
        <Icon name={icon} size={15} />
        <span className="truncate"><span className="entry-title">{title}</span> <span className="muted">{summary}</span></span>
      </span>
      <span className={`entry-bar tone-${tone}`}><span style={{ left: share(from - start), width: share(took) }} /></span>
      <span className="entry-time">{(entry.open || entry.until) && formatDuration(took)}</span>
    </>
  );
});
