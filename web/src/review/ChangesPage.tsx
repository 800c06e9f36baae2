import "./review.css";
import { isSettled } from "../api";
import { Turn } from "../chat/Turn";
import { LineCounts } from "../diff/Diff";
import { href, Link, useParam } from "../lib/router";
import { Markdown } from "../markdown/Markdown";
import { Prompt } from "../runs/Prompt";
import { Badge, EmptyState, ErrorNotice, IconButton, Page, QueryView, Select } from "../ui";
import { FileList } from "./FileList";
import { GitActions } from "./GitActions";
import { RemarkForm, useRemark } from "./RemarkForm";
import { useStrings } from "./strings";
import { type Changes, type Subject, useChanges } from "./useChanges";
import { useMessages } from "./useMessages";

/** The review of what a conversation or a run has changed. Those who can write in the conversation can also act on it. */
export function ChangesPage({ kind, id }: Omit<Subject, "checkout">) {
  const t = useStrings();
  const [checkout, setCheckout] = useParam("checkout");
  const subject = { kind, id, checkout };
  const { query, isBusy, refresh } = useChanges(subject);
  const conversation = query.data?.conversation;
  const messages = useMessages(conversation, refresh);
  const remark = useRemark(`${kind} ${id}`);
  const run = kind === "runs" ? id : undefined;

  return (
    <Page
      fill
      title={t.changes}
      parent={{ to: href(kind, id), label: t.parents[kind] }}
      actions={conversation && query.data && <GitActions changes={query.data} run={run} isBusy={isBusy} sent={messages.sent} send={messages.send} />}
    >
      <div className="page-body">
        <div className="page-column">
          <QueryView query={query}>
            {(changes) => (
              <>
                <ErrorNotice error={query.error} />
                {changes.checkouts && <Select label={t.checkout} value={checkout || (changes.checkouts[0]?.id ?? "")} onChange={setCheckout} options={changes.checkouts.map((each) => ({ value: each.id, label: each.step }))} />}
                {changes.count === 0 ? (
                  <EmptyState icon="file" title={t.none}>{kind === "chat" && !changes.project && t.noProject}</EmptyState>
                ) : (
                  <>
                    <Summary changes={changes} ofRun={!!run} />
                    <FileList subject={subject} changes={changes} picked={remark.target} onPick={conversation ? remark.pick : undefined} />
                  </>
                )}
              </>
            )}
          </QueryView>
        </div>
      </div>
      {messages.sent.length > 0 && <Answers messages={messages} />}
      {query.data && remark.target && <RemarkForm remark={remark} target={remark.target} send={conversation ? messages.send : undefined} />}
    </Page>
  );
}

function Summary({ changes, ofRun }: { changes: Changes; ofRun: boolean }) {
  const t = useStrings();
  const { project, branch, count, added, deleted, unpushed, conversation } = changes;
  return (
    <div className="review-summary">
      <div className="row wrap">
        <strong>{t.files(count)}</strong>
        <LineCounts added={added} removed={deleted} />
        <span className="minor verbatim">{project} · <code>{branch}</code></span>
        {!ofRun && <Badge tone={unpushed ? "warn" : "ok"}>{unpushed ? t.unpushed : t.pushed}</Badge>}
      </div>
      <p className="minor">
        {conversation ? t.remarkHint : t.readOnly} {ofRun && conversation && <Link to={href("chat", conversation, "changes")}>{t.wholeConversation}</Link>}
      </p>
    </div>
  );
}

/** Shows what was sent from this page, with the answers. Turns run in order, so only the first that is not over streams. */
function Answers({ messages: { sent, updateRun, clear } }: { messages: ReturnType<typeof useMessages> }) {
  const t = useStrings();
  const active = sent.find(({ run }) => run && !isSettled(run));
  return (
    <div className="review-answers">
      <div className="chat-log" role="log" aria-label={t.answers} tabIndex={0}>
        <div className="chat-column">
          {sent.map(({ key, text, run, reply }) => (
            <article key={key} className="exchange">
              <Prompt run={{ prompt: text }} />
              {reply && <div className="turn"><strong>Errand</strong><Markdown text={reply} /></div>}
              {run && <Turn initialRun={run} streaming={key === active?.key} onChange={updateRun} />}
            </article>
          ))}
        </div>
      </div>
      <IconButton small icon="close" label={t.hideAnswers} onClick={clear} />
    </div>
  );
}
