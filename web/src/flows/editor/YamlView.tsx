import { type KeyboardEvent, memo, useEffect, useRef } from "react";
import { useStore } from "../../lib/store";
import { isComposing } from "../../ui";
import type { Fault } from "../model/faults.ts";
import type { EditorSession } from "../model/session.ts";
import { partAt } from "../model/tree.ts";
import { parse, pathAt } from "../yaml/document.ts";
import { indentOf, lineStart } from "../yaml/lines.ts";
import { useStrings } from "./strings";

export interface Caret {
  offset: number;
  focus?: boolean;
}

interface Props {
  session: EditorSession;
  text: string;
  faults: readonly Fault[];
  /** Passing a new object moves the caret to its offset. */
  caret?: Caret;
}

// This must match the line height in editor.css.
const lineHeight = 20;
const field = "yaml";

/** The YAML editor, with line numbers and a mark on each line that has a fault. */
export function YamlView({ session, text, faults, caret }: Props) {
  const t = useStrings();
  const typed = useStore(session.typed);
  const value = typed?.field === field ? typed.value : text;
  const textArea = useRef<HTMLTextAreaElement>(null);
  const gutter = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const input = textArea.current;
    if (!input || !caret) return;
    input.setSelectionRange(caret.offset, caret.offset);
    if (caret.focus) input.focus();
    input.scrollTop = input.value.slice(0, caret.offset).split("\n").length * lineHeight - input.clientHeight / 3;
  }, [caret]);

  // Tab must move the focus, so it cannot indent. Instead, Enter copies the indentation of the current line.
  function keepIndent(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (event.key !== "Enter" || isComposing(event)) return;
    const { value, selectionStart } = event.currentTarget;
    const line = value.slice(lineStart(value, selectionStart), selectionStart).replace(/^( *)- /, "$1  ");
    // execCommand is deprecated, but no other API inserts text and keeps the text area's undo history.
    if (document.execCommand("insertText", false, "\n" + " ".repeat(indentOf(line)))) event.preventDefault();
  }

  function selectAtCaret(offset: number) {
    const flow = session.applyTyping();
    session.select(partAt(flow, pathAt(parse(flow.text), offset))?.path);
  }

  return (
    <div className="flow-yaml">
      <div ref={gutter} className="flow-yaml-gutter" aria-hidden>
        <LineNumbers count={value.split("\n").length} />
        {faults.map(({ line }, i) => line > 0 && <mark key={i} style={{ top: (line - 1) * lineHeight }} />)}
      </div>
      <textarea
        ref={textArea}
        aria-label={t.text}
        wrap="off"
        spellCheck={false}
        autoCapitalize="off"
        value={value}
        onChange={({ target: { value } }) => session.type(field, value, () => value)}
        onBlur={session.applyTyping}
        onKeyDown={keepIndent}
        onClick={(event) => selectAtCaret(event.currentTarget.selectionStart)}
        onScroll={(event) => gutter.current?.scrollTo(0, event.currentTarget.scrollTop)}
      />
    </div>
  );
}

const LineNumbers = memo(function LineNumbers({ count }: { count: number }) {
  return <pre>{Array.from({ length: count }, (_, i) => i + 1).join("\n")}</pre>;
});
