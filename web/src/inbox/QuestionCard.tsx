import "./inbox.css";
import type { ReactNode } from "react";
import { api, type Question, useAction } from "../api";
import { showInvisible } from "../lib/text";
import { useUnsent } from "../lib/unsent";
import { Markdown } from "../markdown/Markdown";
import { Badge, Code, ErrorNotice, Notice, Time } from "../ui";
import { AnswerForm, DecisionForm } from "./AnswerForms";
import { questionElementId } from "./notifications";
import { useStrings } from "./strings";
import { useInbox } from "./useInbox";

/** An open question, with its answer controls if the person may answer. */
export function QuestionCard({ question, about }: { question: Question; about?: ReactNode }) {
  const t = useStrings();
  const inbox = useInbox();
  const { id, kind, text, detail, prompt, to = "", by, asker } = question;
  const asked = [...new Set([...(asker ? [asker] : []), ...(by ?? []).map((sender) => `${to.split("/")[0]}/${sender}`)])];
  const [, setUnsent] = useUnsent(`question ${id}`);
  const answerAction = useAction(async (answer: unknown, reason?: string) => {
    await api.post("/api/questions/{id}", { path: { id }, body: { answer, reason } }).finally(inbox.reload);
    setUnsent("");
  }, { inline: true });
  return (
    <div id={questionElementId(id)} tabIndex={-1} className="question stack" role="group" aria-label={t.kinds[kind]}>
      <div className="row wrap minor">
        <Badge tone="warn" icon="question">{t.kinds[kind]}</Badge>
        <span className="grow">{about} {question.step !== "turn" && <code>{question.step}</code>}</span>
        <span>{t.expires} <Time at={question.expires} /></span>
      </div>
      {question.for && <p className="minor verbatim"><strong>{t.for(question.for)}</strong>{prompt && ` · ${prompt}`}</p>}
      {text && <p className="verbatim">{kind === "permission" ? showInvisible(text) : text}</p>}
      {detail && <Request detail={showInvisible(detail)} format={question.format} />}
      {!question.can_answer ? (
        <Notice tone="neutral">{t.notYours(asked)}</Notice>
      ) : kind === "ask" ? (
        <AnswerForm question={question} answerAction={answerAction} />
      ) : (
        <DecisionForm question={question} answerAction={answerAction} />
      )}
      <ErrorNotice error={answerAction.error} />
    </div>
  );
}

/** What a permission would allow. A plan comes with its source, because Markdown can hide text. */
function Request({ detail, format }: { detail: string; format: Question["format"] }) {
  const t = useStrings();
  if (format !== "markdown") return <Code value={detail} isDiff={format === "diff"} />;
  return (
    <>
      <Markdown text={detail} />
      <details><summary className="minor">{t.source}</summary><Code value={detail} /></details>
    </>
  );
}
