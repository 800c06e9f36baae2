import { useLayoutEffect, useMemo, useRef } from "react";
import type { Entry } from "./entries";
import { lastLines } from "./printed";
import { useStrings } from "./strings";

/** The largest number of running commands whose output is shown at once. */
const maxCommands = 3;

/** Shows the end of what each running command has printed. */
export function LiveOutput({ entries }: { entries: Entry[] }) {
  return entries.filter((entry) => entry.open && entry.printed).slice(0, maxCommands).map((entry) => <Printed key={entry.seq} entry={entry} />);
}

/** Shows the end of what an attempt has printed. It scrolls to new text, unless the user has scrolled up. */
export function Printed({ entry: { step = "", printed = "" } }: { entry: Entry }) {
  const text = useMemo(() => lastLines(printed), [printed]);
  const scroller = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (scroller.current && atEnd.current) scroller.current.scrollTop = scroller.current.scrollHeight;
  }, [text]);
  return (
    <div className="part">
      <div className="part-name">{useStrings().printedBy(step)}</div>
      <div className="code printed">
        <pre ref={scroller} tabIndex={0} onScroll={({ currentTarget: box }) => (atEnd.current = box.scrollTop + box.clientHeight >= box.scrollHeight - 4)}>{text}</pre>
      </div>
    </div>
  );
}
