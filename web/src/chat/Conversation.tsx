import { useEffect, useRef, useState } from "react";
import { api, ignoreStatus, isSettled, type Run, type Schemas, useAction, useCan, useMe, usePages, useQuery, useStatus } from "../api";
import { href, useParam } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { Markdown } from "../markdown/Markdown";
import { Prompt } from "../runs/Prompt";
import { Button, EmptyState, LinkButton, QueryView, Select, ShowMore } from "../ui";
import { BudgetNotice, useBudgets } from "../usage/Budgets";
import { Composer } from "./Composer";
import { useStrings } from "./strings";
import { Turn } from "./Turn";

/** A browser opens at most six connections to a server, and each run's event stream uses one. Further runs are polled. */
const maxStreams = 3;
/** How often to look for a run that started without a message from this page: in a chat, or by the agent itself. */
const newRunsIntervalMs = 3000;

/** A message with its run or reply. Exchanges are sorted by key, which is the run's id if there is a run. */
interface Exchange {
  key: string;
  text?: string;
  run?: Run;
  reply?: string;
}

export function Conversation({ name, onChange }: { name: string; onChange: () => void }) {
  const t = useStrings();
  const common = useCommonStrings();
  const path = { id: name };
  const log = useRef<HTMLDivElement>(null);
  const conversation = useQuery(name, (signal) => api.get("/api/conversations/{id}", { path, signal }));
  const history = usePages(name, (cursor, signal) => api.get("/api/conversations/{id}/runs", { path, query: { cursor, limit: 20 }, signal }));
  const latestId = useQuery(name, async (signal) => (await api.get("/api/conversations/{id}/runs", { path, query: { limit: 1 }, signal })).items[0]?.id, newRunsIntervalMs).data;
  const isBehind = latestId !== undefined && history.data?.some(({ id }) => id === latestId) === false;
  const reloadHistory = history.reload;
  useEffect(() => {
    if (isBehind) reloadHistory();
  }, [isBehind, latestId, reloadHistory]);
  // The messages sent from this page. They are kept here because the server's history has no commands or replies to
  // them.
  const [sent, setSent] = useState<Exchange[]>([]);
  const [agentParam, setAgentParam] = useParam("agent");
  const answerer = agentParam || (conversation.data?.answerer ?? "");
  const agents = useStatus().data?.agents.map((agent) => agent.name) ?? [];
  const [me, isOwner] = [useMe(), useCan("administer")];
  const budgets = useBudgets();
  const budgetsInForce = budgets.data?.filter(({ kind, account }) => account === (kind === "agent" ? answerer : me.name)) ?? [];

  const stored = history.data?.map((run): Exchange => ({ key: run.id, run })) ?? [];
  const exchanges = [...new Map([...sent, ...stored].map((item) => [item.key, item])).values()].sort((a, b) => (a.key < b.key ? -1 : 1));
  const activeIds = exchanges.flatMap(({ run }) => (run && !isSettled(run) ? [run.id] : []));
  // Stop cancels only turns. A flow that /run started goes on until someone cancels it on its own page.
  const stoppable = exchanges.flatMap(({ run }) => (run && !isSettled(run) && !run.background ? [run.id] : []));

  const turns = exchanges.flatMap(({ run }) => (run?.session ? [run] : []));
  const sessionStarts = new Set(turns.filter(({ session }, i) => session !== (turns[i - 1] ?? turns[0])?.session).map(({ id }) => id));

  const streamed = [...new Set([...stoppable, ...activeIds.toReversed()])].slice(0, maxStreams);

  function handleRunChange(run?: Run) {
    if (run) setSent((items) => items.map((item) => (item.key === run.id ? { ...item, run } : item)));
    history.reload();
    budgets.reload();
    onChange();
  }

  async function send(message: Schemas["Message"], key: string) {
    const { run, reply } = await api.post("/api/conversations/{id}/messages", { path, key, body: { ...message, agent: agentParam || undefined } });
    const exchange = { key: run?.id ?? `${exchanges.at(-1)?.key ?? ""}+`, text: message.text, run, reply };
    if (run ?? reply) setSent((items) => [...items, exchange]);
    // A command such as /agent may have changed the conversation's agent.
    if (message.text?.match(/^\s*[/!／！]/)) setAgentParam("");
    conversation.reload();
    handleRunChange();
    log.current?.scrollTo({ top: 0 });
  }

  // Cancel the newest run first. Otherwise a queued run would start as soon as the run before it is cancelled.
  const stop = useAction(async () => {
    for (const id of stoppable.toReversed()) handleRunChange(await api.post("/api/runs/{id}/cancel", { path: { id } }).catch(ignoreStatus(409)));
  });

  const hint = !answerer ? t.noAgentHint : answerer === "echo" && isOwner ? t.echoHint : t.greetingHint;
  return (
    <div className="conversation">
      <div ref={log} className="chat-log" role="log" aria-label={t.messages} aria-busy={activeIds.length > 0} tabIndex={0}>
        <QueryView query={history}>
          {() =>
            exchanges.length === 0 ? (
              conversation.data && <EmptyState icon="chat" title={answerer ? t.greeting(answerer) : t.noAgent}>{hint}</EmptyState>
            ) : (
              <div className="chat-column">
                <ShowMore label={t.earlier} onClick={history.more} />
                {exchanges.map(({ key, text, run, reply }) => (
                  <article key={key} className="exchange">
                    {sessionStarts.has(key) && <p className="session-start minor">{t.session(run?.session ?? 1)}</p>}
                    <Prompt run={run && !run.flow ? run : { prompt: text ?? messageOf(run) }} />
                    {reply && <div className="turn"><strong>Errand</strong><Markdown text={reply} /></div>}
                    {run && <Turn initialRun={run} streaming={streamed.includes(run.id)} onChange={handleRunChange} />}
                  </article>
                ))}
              </div>
            )
          }
        </QueryView>
      </div>
      <div className="chat-budget" aria-live="polite"><BudgetNotice budgets={budgetsInForce} /></div>
      <Composer placeholder={t.placeholder(answerer)} target={{ conversation: name, agent: agentParam }} onSend={send}>
        <Select hideLabel label={common.agent} value={answerer} onChange={setAgentParam} options={[...new Set([...agents, answerer])].filter(Boolean)} />
        {conversation.data?.project && <LinkButton variant="ghost" icon="diff" to={href("chat", name, "changes")} aria-label={common.changes}><span className="wide-only">{common.changes}</span></LinkButton>}
        <span className="grow" />
        {stoppable.length > 0 && <Button icon="stop" pending={stop.pending} onClick={stop.run}>{t.stop}</Button>}
      </Composer>
    </div>
  );
}

/** Returns the message that started a flow. A flow that answers a conversation receives it as the `text` field of its input. */
function messageOf(run?: Run): string | undefined {
  const { text } = (run?.input ?? {}) as { text?: unknown };
  return typeof text === "string" ? text : run?.flow;
}
