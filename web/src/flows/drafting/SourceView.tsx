import { useLayoutEffect, useRef, useState } from "react";
import type { Schemas } from "../../api";
import { Notice, Select } from "../../ui";
import { splitByRanges, type TextRange } from "../model/highlight.ts";
import { useStrings } from "./strings";

interface Props {
  grounding: Schemas["Grounding"];
  /** The key of the selected step or route. */
  selected?: string;
  onSelect: (key: string) => void;
}

const keyOf = (quote: Schemas["Quote"]) => (quote.case ? `${quote.step}/${quote.case}` : quote.step);

/** Shows a document with each step's quote highlighted. Sections that no step quotes are marked. */
export function SourceView({ grounding: { files, quotes, uncovered, left_out: leftOut }, selected, onSelect }: Props) {
  const t = useStrings();
  const refused = quotes.filter((quote) => quote.problem);
  const current = quotes.find((quote) => keyOf(quote) === selected);

  // A file or section that the user picks here stays in view until another step is selected.
  const [picked, setPicked] = useState<{ file: string; start: number; selected?: string }>();
  const place = picked && picked.selected === selected ? picked : { file: current?.file, start: current?.spans?.[0]?.start };
  const file = files.find(({ name }) => name === place.file) ?? files[0];
  const text = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void text.current?.querySelector(`[data-start="${place.start}"]`)?.scrollIntoView({ block: "nearest" }), [place.file, place.start]);

  const ranges: (TextRange & { key?: string })[] = [
    ...quotes.flatMap((quote) => (quote.file === file?.name ? (quote.spans ?? []).map((span) => ({ ...span, key: keyOf(quote) })) : [])),
    ...uncovered.filter((section) => section.file === file?.name),
  ];
  return (
    <>
      {refused.length > 0 && (
        <Notice tone="danger">
          <details open={refused.length <= 3}>
            <summary>{t.refused(refused.length)}</summary>
            {refused.map((quote, i) => <button key={i} type="button" className="flow-jump" onClick={() => onSelect(keyOf(quote))}>{quote.problem}</button>)}
          </details>
        </Notice>
      )}
      {uncovered.length === 0 ? <Notice tone="ok">{t.covered}</Notice> : (
        <Notice tone="warn">
          <details open={uncovered.length <= 5}>
            <summary>{t.uncovered(uncovered.length)}</summary>
            {uncovered.map((section, i) => (
              <button key={i} type="button" className="flow-jump" onClick={() => setPicked({ ...section, selected })}>{section.title || t.untitled(section.file)}</button>
            ))}
          </details>
        </Notice>
      )}
      {!!leftOut?.length && (
        <Notice>
          <details><summary>{t.leftOut(leftOut.length)}</summary>{leftOut.map(({ name, reason }) => <div key={name}><code>{name}</code> {reason}</div>)}</details>
        </Notice>
      )}
      {files.length > 1 && <Select label={t.file} value={file?.name ?? ""} options={files.map(({ name }) => name)} onChange={(file) => setPicked({ file, start: 0, selected })} />}
      <div ref={text} className="flow-source" role="region" aria-label={t.document} tabIndex={0}>
        {splitByRanges(file?.text ?? "", ranges).map(({ start, text, covering }) => {
          const keys = covering.flatMap(({ key }) => key ?? []);
          // Where quotes overlap, each click selects the next quote.
          const next = keys[(keys.indexOf(selected ?? "") + 1) % keys.length];
          if (!next) return <span key={start} data-start={start} className={covering.length ? "flow-uncovered" : undefined}>{text}</span>;
          return <mark key={start} data-start={start} title={keys.join(", ")} aria-current={keys.includes(selected ?? "")} onClick={() => onSelect(next)}>{text}</mark>;
        })}
      </div>
    </>
  );
}
