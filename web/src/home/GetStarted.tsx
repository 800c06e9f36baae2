import { type ReactNode, useEffect, useState } from "react";
import { api, shownStatus, useQuery, useStatus } from "../api";
import { ChannelList } from "../channels/ChannelList";
import { PairingRequest } from "../inbox/PairingRequest";
import { useInbox } from "../inbox/useInbox";
import { href, Link } from "../lib/router";
import { persistentStore, useStore } from "../lib/store";
import { AddEntryButton } from "../setup";
import { Button, Card, StatusIcon } from "../ui";
import { useStrings } from "./strings";

const visibility = persistentStore<"shown" | "hidden">("guide", "shown");
/** An installation with this many runs needs no guide, even if none of them came from a chat. */
const manyRuns = 50;
const refreshMs = 2000;

/** Leads a new owner to a bot's first answer. Once shown, it stays until they leave the page, so that they see it complete. */
export function GetStarted() {
  const t = useStrings();
  const status = useStatus().data;
  const hidden = useStore(visibility) === "hidden";
  const [needed, setNeeded] = useState<boolean>();
  const awaitsSender = !hidden && !!needed && !!status?.channels.length;
  const runs = useQuery(hidden ? null : "runs", (signal) => api.get("/api/runs", { query: { limit: manyRuns }, signal }), awaitsSender ? refreshMs : undefined).data?.items;
  const fromChat = runs?.filter(({ source, chat }) => source === "chat" && chat) ?? [];
  const answered = fromChat.find((run) => shownStatus(run) === "succeeded");
  if (needed === undefined && status && runs) setNeeded(runs.length < manyRuns && !(answered && status.channels.length > 0));

  const { pairings } = useInbox();
  const reloadPairings = pairings.reload;
  useEffect(() => void (awaitsSender && reloadPairings()), [awaitsSender, runs, reloadPairings]);
  if (hidden || !needed || !status) return null;

  const agents = status.agents.filter(({ kind }) => kind !== "echo").map(({ name }) => name);
  const connected = status.channels.some((channel) => channel.connected);
  const requests = pairings.data?.filter(({ approved }) => !approved) ?? [];
  const isSenderIn = fromChat.length > 0 || !!pairings.data?.some(({ approved }) => approved);
  const latest = answered ?? fromChat[0];
  return (
    <Card flush title={t.guide} actions={<Button small variant="ghost" onClick={() => visibility.set("hidden")}>{t.hideGuide}</Button>}>
      <ol className="list guide">
        <Step done={agents.length > 0} title={t.agentStep} about={agents.length > 0 ? agents.join(", ") : t.agentStepAbout}>
          {agents.length === 0 && <AddEntryButton section="agents" />}
        </Step>
        <Step done={connected} title={t.channelStep} about={connected ? status.channels.map(({ name }) => name).join(", ") : t.channelStepAbout}>
          {status.channels.length === 0 ? <AddEntryButton section="channels" variant={agents.length > 0 ? "primary" : "plain"} /> : !connected && <div className="card"><ChannelList channels={status.channels} /></div>}
        </Step>
        <Step done={isSenderIn} title={t.senderStep} about={!isSenderIn && t.senderStepAbout}>
          {requests.length > 0 && <ul className="list card">{requests.map((pairing) => <PairingRequest key={`${pairing.channel}/${pairing.sender}`} pairing={pairing} />)}</ul>}
        </Step>
        <Step done={!!answered} title={t.answerStep} about={answered ? t.answered : latest?.error || t.answerStepAbout}>
          {latest && <Link to={href("runs", latest.id)}>{t.openRun}</Link>}
        </Step>
      </ol>
    </Card>
  );
}

function Step({ done, title, about, children }: { done: boolean; title: string; about: ReactNode; children: ReactNode }) {
  return (
    <li data-done={done}>
      {done && <StatusIcon status="succeeded" size={22} />}
      <div className="grow">
        <strong>{title}</strong>
        {about && <p className="minor verbatim">{about}</p>}
      </div>
      {children}
    </li>
  );
}
