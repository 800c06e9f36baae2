import "./inbox.css";
import { type ReactNode, useState } from "react";
import { type Action, api, type Question, useAction } from "../api";
import { Badge, Button, Code, ErrorNotice, Notice, TextArea, Time } from "../ui";
import { useStrings } from "./strings";
import { useInbox } from "./useInbox";

type AnswerAction = Action<[answer: unknown]>;

/** An open question, with its answer controls if the person may answer. It is plain text, so that markup cannot hide part of it. */
export function QuestionCard({ question, about }: { question: Question; about?: ReactNode }) {
  const t = useStrings();
  const inbox = useInbox();
  const { id, kind, text, detail, prompt, to = "", by } = question;
  const asked = by?.map((sender) => `${to.split("/")[0]}/${sender}`) ?? [];
  const answerAction = useAction((answer: unknown) => api.post("/api/questions/{id}", { path: { id }, body: { answer } }).finally(inbox.reload), { inline: true });
  return (
    <div className="question stack" role="group" aria-label={t.kinds[kind]}>
      <div className="row wrap minor">
        <Badge tone="warn" icon="question">{t.kinds[kind]}</Badge>
        <span className="grow">{about} {question.step !== "turn" && <code>{question.step}</code>}</span>
        <span>{t.expires} <Time at={question.expires} /></span>
      </div>
      {question.for && <p className="minor verbatim"><strong>{t.for(question.for)}</strong>{prompt && ` · ${prompt}`}</p>}
      <p className="verbatim">{text}</p>
      {detail && <Code value={detail} />}
      {!question.can_answer ? (
        <Notice tone="neutral">{t.notYours(asked)}</Notice>
      ) : kind === "ask" ? (
        <AnswerForm schema={question.schema} answerAction={answerAction} />
      ) : (
        <div className="answers">
          <Button variant="primary" icon="check" pending={answerAction.pending} onClick={() => answerAction.run("allow")}>{kind === "approve" ? t.approve : t.allow}</Button>
          {kind === "permission" && <Button onClick={() => answerAction.run("allow_run")}>{t.allowRun}</Button>}
          <Button variant="danger" onClick={() => answerAction.run("deny")}>{t.deny}</Button>
        </div>
      )}
      <ErrorNotice error={answerAction.error} />
    </div>
  );
}

function AnswerForm({ schema, answerAction }: { schema: unknown; answerAction: AnswerAction }) {
  const t = useStrings();
  const [text, setText] = useState("");
  const shape = (schema ?? {}) as { type?: unknown; enum?: unknown[] };
  const choices = shape.enum ?? (shape.type === "boolean" ? [true, false] : undefined);
  if (choices) {
    const label = (choice: unknown) => (typeof choice === "string" ? choice : choice === true ? t.yes : choice === false ? t.no : JSON.stringify(choice));
    return <div className="answers">{choices.map((choice, i) => <Button key={i} onClick={() => answerAction.run(choice)}>{label(choice)}</Button>)}</div>;
  }
  return (
    <>
      <TextArea hideLabel rows={2} label={t.answer} placeholder={t.answer} value={text} onChange={setText} />
      {!!schema && <details><summary className="minor">{t.schema}</summary><Code value={schema} /></details>}
      <div className="answers">
        <Button variant="primary" disabled={!text.trim()} pending={answerAction.pending} onClick={() => answerAction.run(text)}>{t.send}</Button>
      </div>
    </>
  );
}
