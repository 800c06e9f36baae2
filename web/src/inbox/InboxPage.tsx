import { type ReactNode, useEffect } from "react";
import { api, type Question, useAction, useCan, useQuery } from "../api";
import { href, Link, useParam } from "../lib/router";
import { DeliveryItem } from "../runs/DeliveryItem";
import { agentOrFlowName } from "../runs/describe";
import { RunRow } from "../runs/RunRow";
import { Button, Card, EmptyState, ErrorState, Loading, Page, ShowMore } from "../ui";
import { questionElementId, turnNotificationsOff, turnNotificationsOn, useNotificationsOn } from "./notifications";
import { PairingRequest } from "./PairingRequest";
import { PausedSchedule } from "./PausedSchedule";
import { QuestionCard } from "./QuestionCard";
import { useStrings } from "./strings";
import { useInbox } from "./useInbox";

export function InboxPage() {
  const t = useStrings();
  const isOwner = useCan("administer");
  const { questions, pairings, interrupted, deliveries, paused, count, reload } = useInbox();
  // A question does not name its agent or flow, so the names come from the list of waiting runs.
  const waiting = useQuery(questions.data?.at(-1)?.id ?? null, (signal) => api.get("/api/runs", { query: { status: "waiting", limit: 200 }, signal }));
  const runNames = new Map(waiting.data?.items.map((run) => [run.id, agentOrFlowName(run)]));
  const unloaded = [questions, interrupted, paused, ...(isOwner ? [pairings, deliveries] : [])].filter((query) => !query.data);
  const error = unloaded.find((query) => query.error)?.error;
  const isEmpty = unloaded.length === 0 && count === 0 && !questions.data?.length;

  // A notification links to its question.
  const [linked] = useParam("question");
  const hasLinked = questions.data?.some(({ id }) => id === linked);
  useEffect(() => {
    if (hasLinked) document.getElementById(questionElementId(linked))?.focus();
  }, [linked, hasLinked]);

  function questionItem(question: Question) {
    // A member can be asked about a run that they may not open.
    const runName = runNames.get(question.run) ?? (isOwner && t.openRun);
    return <li key={question.id} aria-current={question.id === linked || undefined}><QuestionCard question={question} about={runName && <Link to={href("runs", question.run)}>{runName}</Link>} /></li>;
  }

  return (
    <Page title={t.inbox} actions={<NotificationButton />}>
      <Section title={t.questions} more={questions.more}>
        {questions.data?.map(questionItem)}
      </Section>
      <Section title={t.pairings}>
        {pairings.data?.filter(({ status }) => status === "waiting").map((pairing) => <PairingRequest key={pairing.code} pairing={pairing} />)}
      </Section>
      <Section title={t.interrupted} className="run-list" more={interrupted.more}>
        {interrupted.data?.map((run) => <RunRow key={run.id} run={run} />)}
      </Section>
      <Section title={t.paused}>
        {paused.data?.map((schedule) => <PausedSchedule key={schedule.name} schedule={schedule} />)}
      </Section>
      <Section title={t.deliveries} more={deliveries.more}>
        {deliveries.data?.map((delivery) => <DeliveryItem linked key={delivery.id} delivery={delivery} onChange={deliveries.reload} />)}
      </Section>
      {error ? <ErrorState error={error} onRetry={reload} /> : unloaded.length > 0 && <Loading />}
      {isEmpty && <EmptyState icon="inbox" title={t.none}>{isOwner ? t.noneHint : t.memberHint}</EmptyState>}
    </Page>
  );
}

function NotificationButton() {
  const t = useStrings();
  const turnOn = useAction(turnNotificationsOn);
  if (useNotificationsOn()) return <Button icon="bell" onClick={turnNotificationsOff}>{t.stopNotifying}</Button>;
  return <Button icon="bell" pending={turnOn.pending} onClick={turnOn.run}>{t.notify}</Button>;
}

function Section({ title, className = "list", more, children }: { title: string; className?: string; more?: () => void; children?: ReactNode[] }) {
  if (!children?.length) return null;
  return (
    <Card flush title={title}>
      <ul className={className}>{children}</ul>
      <ShowMore onClick={more} />
    </Card>
  );
}
