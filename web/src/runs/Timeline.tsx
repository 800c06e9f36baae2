import { type KeyboardEvent, memo, useEffectEvent, useLayoutEffect, useRef } from "react";
import { classes } from "../lib/classes";
import { formatDuration, useNow } from "../lib/time";
import { Icon } from "../ui";
import { useVisibleRows } from "../ui/useVisibleRows";
import { useDescribeEntry } from "./describe";
import type { Entry } from "./entries";
import { useStrings } from "./strings";

const rowHeight = 30;

interface Props {
  entries: Entry[];
  /** The time of the last event. */
  lastEventAt?: string;
  /** True while the run is active. The time scale then extends to the current time, and the list scrolls to new entries. */
  live: boolean;
  selected?: Entry;
  onSelect: (entry: Entry) => void;
}

/** A virtual list of a run's entries. Each row has a bar that shows when the entry was in progress. */
export function Timeline({ entries, lastEventAt, live, selected, onSelect }: Props) {
  const t = useStrings();
  const scroller = useRef<HTMLDivElement>(null);
  const [first, end] = useVisibleRows(scroller, rowHeight);
  const now = useNow(live ? undefined : Number.MAX_SAFE_INTEGER);
  const start = Date.parse(entries[0]?.at ?? "");
  const finish = Math.max(now, Date.parse(lastEventAt ?? ""));
  const selectedIndex = selected ? entries.indexOf(selected) : -1;

  // If the run has been active while shown, scroll to new entries, unless the user has scrolled up or selected a row.
  const seen = useRef({ rows: 0, live });
  const scrollToEnd = useEffectEvent((list: HTMLElement, rows: number) => {
    const wasAtEnd = list.scrollTop + list.clientHeight >= (seen.current.rows - 1) * rowHeight;
    seen.current = { rows, live: live || seen.current.live };
    if (seen.current.live && wasAtEnd && !selected) list.scrollTop = rows * rowHeight;
  });
  useLayoutEffect(() => {
    if (scroller.current) scrollToEnd(scroller.current, entries.length);
  }, [entries.length]);

  useLayoutEffect(() => {
    const list = scroller.current;
    if (list && selectedIndex >= 0) list.scrollTop = Math.min(selectedIndex * rowHeight, Math.max(list.scrollTop, (selectedIndex + 1) * rowHeight - list.clientHeight));
  }, [selectedIndex]);

  function handleKeyDown(event: KeyboardEvent) {
    const to = { ArrowDown: selectedIndex + 1, ArrowUp: selectedIndex - 1, PageDown: selectedIndex + 10, PageUp: selectedIndex - 10, Home: 0, End: Infinity }[event.key];
    const entry = to === undefined ? undefined : entries[Math.max(0, Math.min(to, entries.length - 1))];
    if (!entry) return;
    event.preventDefault();
    onSelect(entry);
  }

  return (
    <div ref={scroller} className="timeline" role="listbox" tabIndex={0} aria-label={t.timeline} aria-busy={entries.length === 0} aria-activedescendant={selectedIndex >= first && selectedIndex < end ? `entry-${selected?.seq}` : undefined} onKeyDown={handleKeyDown}>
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
  const { icon, tone, title, summary } = useDescribeEntry()(entry);
  const from = Date.parse(entry.at);
  const duration = (entry.open ? finish : Date.parse(entry.until ?? entry.at)) - from;
  const percent = (milliseconds: number) => `${(100 * milliseconds) / (finish - start || 1)}%`;
  const inStep = entry.step && entry.type !== "step.started" && entry.type !== "step.ended";
  return (
    <>
      <span className="entry-time wide-only">+{formatDuration(from - start)}</span>
      <span className={classes("row grow", `tone-${tone}`, inStep && "entry-inner")}>
        <Icon name={icon} size={15} />
        <span className="truncate"><span className="entry-title">{title}</span> <span className="muted">{summary}</span></span>
      </span>
      <span className={`entry-bar tone-${tone}`}><span style={{ left: percent(from - start), width: percent(duration) }} /></span>
      <span className="entry-time">{(entry.open || entry.until) && formatDuration(duration)}</span>
    </>
  );
});
