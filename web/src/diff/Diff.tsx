import "./diff.css";
import { type KeyboardEvent, useMemo, useState } from "react";
import { defineStrings } from "../lib/i18n";
import { showInvisible } from "../lib/text";
import { type DiffLine, foldLines } from "./lines.ts";

const useStrings = defineStrings(
  {
    unchanged: (n: number) => `Show ${n} unchanged lines`,
    moreLines: (n: number) => `Show more: ${n.toLocaleString("en")} lines are left`,
    moreCharacters: (n: number) => ` … and ${n.toLocaleString("en")} more characters`,
    remark: (n: number, isRemoved: boolean) => `Remark on ${isRemoved ? "removed " : ""}line ${n}`,
  },
  {
    unchanged: (n) => `显示未修改的 ${n} 行`,
    moreLines: (n) => `显示更多（还有 ${n.toLocaleString("en")} 行）`,
    moreCharacters: (n) => ` …（还有 ${n.toLocaleString("en")} 个字符）`,
    remark: (n, isRemoved) => `评论${isRemoved ? "已删除的" : ""}第 ${n} 行`,
  },
);

export const rowsAtOnce = 500;
const maxLineLength = 5000;
const signs = { added: "+", removed: "−", same: " ", note: " " };
const tags = { added: "ins", removed: "del", same: "code", note: "code" } as const;

interface Props {
  lines: DiffLine[];
  /** Makes each line's number a button that starts a remark. */
  onPick?: (line: DiffLine) => void;
  picked?: DiffLine;
}

/** Shows changed lines with some context. The other lines are collapsed, and a long diff comes in parts. */
export function Diff({ lines, onPick, picked }: Props) {
  const t = useStrings();
  const [unfolded, setUnfolded] = useState<number[]>([]);
  const [limit, setLimit] = useState(rowsAtOnce);
  const rows = useMemo(() => foldLines(lines, unfolded), [lines, unfolded]);
  const firstLine = rows.find((row) => "number" in row && row.number > 0);
  return (
    <div className="diff-lines" onKeyDown={moveBetweenLines}>
      {rows.slice(0, limit).map((row, i) => {
        if ("start" in row) return <button key={i} type="button" onClick={() => setUnfolded([...unfolded, row.start])}>{t.unchanged(row.count)}</button>;
        const { change, number, text } = row;
        const Tag = tags[change];
        const gutter = `${number || ""} ${signs[change]}`;
        return (
          <div key={i} className={change} aria-current={(picked?.number === number && picked.change === change && picked.text === text) || undefined}>
            {onPick && number > 0 ? (
              <button type="button" tabIndex={row === firstLine ? 0 : -1} title={t.remark(number, change === "removed")} aria-label={t.remark(number, change === "removed")} onClick={() => onPick(row)}>{gutter}</button>
            ) : (
              <span>{gutter}</span>
            )}
            <Tag>{showInvisible(text.slice(0, maxLineLength))}{text.length > maxLineLength && <em>{t.moreCharacters(text.length - maxLineLength)}</em>}</Tag>
          </div>
        );
      })}
      {rows.length > limit && <button type="button" data-repeatable onClick={() => setLimit(limit + 4 * rowsAtOnce)}>{t.moreLines(rows.length - limit)}</button>}
    </div>
  );
}

/** The lines of a diff are a single stop for the Tab key, and the arrow keys move between them. */
function moveBetweenLines(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const buttons = [...event.currentTarget.querySelectorAll("button")];
  const next = buttons[buttons.indexOf(event.target as HTMLButtonElement) + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
}

/** The numbers of added and removed lines. */
export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return <span className="line-counts numeric"><span className="tone-ok">+{added}</span> <span className="tone-danger">−{removed}</span></span>;
}
