import { type KeyboardEvent, useEffect, useMemo, useRef } from "react";
import { useAction } from "../api";
import type { DiffLine } from "../diff/lines.ts";
import { shorten, showInvisible } from "../lib/text";
import { useUnsent } from "../lib/unsent";
import { Button, ErrorNotice, isComposing, Notice, TextArea } from "../ui";
import { writeRemark } from "./remark.ts";
import { useStrings } from "./strings";
import type { Send } from "./useMessages";

export interface RemarkTarget {
  path: string;
  line: DiffLine;
}

const maxQuoted = 500;

/** Holds the line that a remark is about. It is kept with the remark's text, so both outlive a reload and a change of the diff. */
export function useRemark(review: string) {
  const [stored, store] = useUnsent(`remark line ${review}`);
  const target = useMemo(() => (stored ? (JSON.parse(stored) as RemarkTarget) : undefined), [stored]);
  const pick = ({ path, line }: RemarkTarget) => store(JSON.stringify({ path, line: { ...line, text: shorten(line.text, maxQuoted) } }));
  return { target, pick, unpick: () => store(""), textPlace: `remark text ${review}` };
}

/** The box for a remark. Picking another line keeps its text. Without `send`, the conversation has moved on. */
export function RemarkForm({ remark, target, send }: { remark: ReturnType<typeof useRemark>; target: RemarkTarget; send?: Send }) {
  const t = useStrings();
  const [text, setText] = useUnsent(remark.textPlace);
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    box.current?.focus();
    document.querySelector(".diff-lines [aria-current]")?.scrollIntoView({ block: "nearest" }); // The box may have taken its place.
  }, [target]);
  const { path, line } = target;
  const isRemoved = line.change === "removed";
  const quoted = showInvisible(line.text);

  function discard() {
    setText("");
    remark.unpick();
  }
  const submit = useAction(async () => {
    if (text.trim() && (await send?.(writeRemark(t.remarkPlace(showInvisible(JSON.stringify(path)), line.number, isRemoved), quoted, text)))) discard();
  }, { inline: true });

  function handleKeyDown(event: KeyboardEvent) {
    if (isComposing(event) || event.shiftKey) return;
    if (event.key === "Enter") submit.run();
    else if (event.key === "Escape" && !text) discard();
    else return;
    event.preventDefault();
  }
  return (
    <section className="review-remark" aria-label={t.remark}>
      <p className="minor verbatim"><code>{showInvisible(path)}</code> · {t.line(line.number, isRemoved)}</p>
      <code className="truncate">{quoted}</code>
      <TextArea ref={box} hideLabel rows={2} label={t.remark} placeholder={t.remarkPlaceholder} readOnly={submit.pending} value={text} onChange={setText} onKeyDown={handleKeyDown} />
      <ErrorNotice error={submit.error} />
      {!send && <Notice tone="warn">{t.readOnly}</Notice>}
      <div className="row">
        <span className="grow" />
        <Button onClick={discard}>{t.discard}</Button>
        {send && <Button variant="primary" icon="send" pending={submit.pending} onClick={submit.run}>{t.sendRemark}</Button>}
      </div>
    </section>
  );
}
