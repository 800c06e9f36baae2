import { useMemo, useState } from "react";
import { defineStrings } from "../lib/i18n";
import { diffLines } from "./model/diff.ts";

const useStrings = defineStrings(
  { same: "The texts are the same.", unchanged: (n: number) => `Show ${n} unchanged lines` },
  { same: "内容相同。", unchanged: (n) => `显示未修改的 ${n} 行` },
);

const contextLines = 3;
const signs = { added: "+", removed: "−", same: " " };
const tags = { added: "ins", removed: "del", same: "code" } as const;

/** Shows the changed lines of a text with some context. The other lines are collapsed, and can be expanded. */
export function Diff({ label, before, after }: { label: string; before: string; after: string }) {
  const t = useStrings();
  const lines = useMemo(() => diffLines(before, after), [before, after]);
  const [expanded, setExpanded] = useState<number[]>([]);
  const count = (change: string) => lines.filter((line) => line.change === change).length;
  const isFarFromChange = (i: number) => lines.slice(Math.max(0, i - contextLines), i + contextLines + 1).every((line) => line.change === "same");

  const rows = [];
  for (let start = 0, end = 0; start < lines.length; start = end) {
    while (end < lines.length && isFarFromChange(end) === isFarFromChange(start)) end++;
    if (isFarFromChange(start) && end - start > 1 && !expanded.includes(start)) {
      rows.push(<button key={start} type="button" onClick={setExpanded.bind(null, [...expanded, start])}>{t.unchanged(end - start)}</button>);
      continue;
    }
    for (const [i, { change, number, text }] of lines.slice(start, end).entries()) {
      const Tag = tags[change];
      rows.push(<div key={start + i}><span>{number} {signs[change]}</span><Tag>{text}</Tag></div>);
    }
  }
  return (
    <figure className="flow-diff">
      <figcaption><span className="grow">{label}</span> <span className="tone-ok">+{count("added")}</span> <span className="tone-danger">−{count("removed")}</span></figcaption>
      {count("same") === lines.length ? <p className="muted">{t.same}</p> : rows}
    </figure>
  );
}
