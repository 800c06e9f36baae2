import "./drafting.css";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { api, randomKey, useAction } from "../../api";
import { useUnsent } from "../../lib/unsent";
import { Badge, Button, EmptyState, ErrorNotice, isComposing, Notice, TextArea } from "../../ui";
import { TextDiff } from "../TextDiff";
import type { DraftFileState } from "../editor/useDraftFile";
import type { EditorSession } from "../model/session.ts";
import { LiveRun } from "../testing/LiveRun";
import { useDocument } from "./documents";
import { AgentSelect, type Proposal, ProposalLoader, ProposalSummary } from "./Proposal";
import { useStrings } from "./strings";

interface Props {
  session: EditorSession;
  file: DraftFileState;
  text: string;
  /** The assistant is hidden, not unmounted, while another panel is shown, so that it keeps its conversation. */
  hidden: boolean;
}

interface Turn {
  run: string;
  request: string;
  /** The flow's text when the request was sent. */
  base: string;
}

/** A conversation with an agent about the flow. A proposed change is applied only if the user accepts it. */
export function Assistant({ hidden, ...editor }: Props) {
  const t = useStrings();
  const { name } = editor.file.saved;
  const document = useDocument(name);
  const [conversation] = useState(randomKey);
  const [turns, setTurns] = useState<Turn[]>([]);
  const [request, setRequest] = useUnsent(`assistant ${name}`);
  const [agent, setAgent] = useState("");

  // Save first, because the server gives the agent the saved file.
  const ask = useAction(async () => {
    if (!request.trim() || !(await editor.file.save())) return;
    const { id } = await api.post("/api/drafts/{id}/revisions", { path: { id: name }, body: { request, agent, conversation, document: document?.content } });
    setTurns([...turns, { run: id, request, base: editor.text }]);
    setRequest((current) => (current.startsWith(request) ? current.slice(request.length) : current));
  }, { inline: true });

  function sendOnEnter(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    event.preventDefault();
    ask.run();
  }

  const log = useRef<HTMLDivElement>(null);
  useEffect(() => void log.current?.lastElementChild?.scrollIntoView({ block: "start" }), [turns.length]);

  return (
    <>
      <div ref={log} className="flow-panel flow-turns" role="log" aria-label={t.assistant} tabIndex={0} hidden={hidden}>
        {turns.length === 0 && <EmptyState icon="spark" title={t.assistant}>{t.assistantAbout}</EmptyState>}
        {turns.map((turn) => (
          <div key={turn.run} className="stack">
            <p className="prompt verbatim">{turn.request}</p>
            <LiveRun id={turn.run} resultOnly>{() => <ProposalLoader run={turn.run}>{(proposal) => <Reply {...editor} proposal={proposal} base={turn.base} />}</ProposalLoader>}</LiveRun>
          </div>
        ))}
      </div>
      {!hidden && (
        <div className="flow-composer stack">
          <ErrorNotice error={ask.error} />
          <TextArea label={t.request} hideLabel placeholder={t.request} hint={document && t.withDocument(document.name)} rows={2} value={request} onChange={setRequest} onKeyDown={sendOnEnter} />
          <div className="row">
            <AgentSelect hideLabel value={agent} onChange={setAgent} />
            <Button variant="primary" icon="send" pending={ask.pending} onClick={ask.run}>{t.ask}</Button>
          </div>
        </div>
      )}
    </>
  );
}

function Reply({ proposal, base, session, file, text }: Omit<Props, "hidden"> & { proposal: Proposal; base: string }) {
  const t = useStrings();
  const { source } = proposal;
  const [decision, setDecision] = useState<"accepted" | "discarded">();
  const accept = useAction(async (source: string) => {
    session.apply(() => ({ text: source }));
    if (await file.save()) setDecision("accepted");
  });
  return (
    <>
      <ProposalSummary proposal={proposal} />
      {source && !decision && !accept.pending && (
        <>
          <TextDiff label={t.change} before={base} after={source} />
          {text !== base && <Notice tone="neutral">{t.stale}</Notice>}
          <div className="row">
            <Button variant="primary" icon="check" disabled={text !== base} onClick={() => accept.run(source)}>{t.accept}</Button>
            <Button onClick={() => setDecision("discarded")}>{t.discard}</Button>
          </div>
        </>
      )}
      {decision && <div><Badge tone={decision === "accepted" ? "ok" : "neutral"}>{t[decision]}</Badge></div>}
    </>
  );
}
