import { useState } from "react";
import type { Action, Question } from "../api";
import { useUnsent } from "../lib/unsent";
import { Button, Checkbox, Code, TextArea, TextField } from "../ui";
import { useStrings } from "./strings";

interface Props {
  question: Question;
  answerAction: Action<[answer: unknown, reason?: string]>;
}

/** Allows or denies a permission or an approval. Whoever has typed a reason can only deny, so that it is not lost. */
export function DecisionForm({ question: { id, kind, format }, answerAction }: Props) {
  const t = useStrings();
  const [reason, setReason] = useUnsent(`question ${id}`);
  const hasReason = !!reason.trim();
  return (
    <>
      <TextField hideLabel label={t.reason} placeholder={t.reason} value={reason} onChange={setReason} />
      <div className="answers">
        <Button variant="primary" icon="check" disabled={hasReason} pending={answerAction.pending} onClick={() => answerAction.run("allow")}>{kind === "approve" ? t.approve : t.allow}</Button>
        {kind === "permission" && format !== "markdown" && <Button disabled={hasReason} onClick={() => answerAction.run("allow_run")}>{t.allowRun}</Button>}
        <Button variant="danger" onClick={() => answerAction.run("deny", reason)}>{t.deny}</Button>
      </div>
    </>
  );
}

/** Takes one choice, several, or a person's own words. */
export function AnswerForm({ question, answerAction }: Props) {
  const t = useStrings();
  const [text, setText] = useUnsent(`question ${question.id}`);
  const [picked, setPicked] = useState<string[]>([]);
  const { multiple, schema } = question;
  const choices = question.choices ?? [];
  const takesText = choices.length === 0 || !!question.free_text;
  const toggle = (label: string, on: boolean) => setPicked(on ? [...picked, label] : picked.filter((other) => other !== label));
  // Words that come with ticks go to the agent as one text, so that neither is lost.
  const send = () => answerAction.run(text.trim() ? [...picked, text].join(", ") : picked);
  return (
    <>
      {choices.length > 0 && (
        <div className={multiple ? "stack" : "answers"}>
          {choices.map(({ label, description }, i) =>
            multiple ? (
              <Checkbox key={i} label={description ? `${label}: ${description}` : label} checked={picked.includes(label)} onChange={(on) => toggle(label, on)} />
            ) : (
              <Button key={i} onClick={() => answerAction.run(label)}><span>{label}{description && <span className="choice-description">{description}</span>}</span></Button>
            ),
          )}
        </div>
      )}
      {takesText && <TextArea hideLabel rows={2} label={t.answer} placeholder={t.answer} value={text} onChange={setText} />}
      {takesText && !!schema && <details><summary className="minor">{t.schema}</summary><Code value={schema} /></details>}
      <div className="answers">
        {(takesText || multiple) && <Button variant="primary" disabled={!text.trim() && picked.length === 0} pending={answerAction.pending} onClick={send}>{t.send}</Button>}
        {question.can_decline && <Button variant="ghost" onClick={() => answerAction.run(null)}>{t.skip}</Button>}
      </div>
    </>
  );
}
