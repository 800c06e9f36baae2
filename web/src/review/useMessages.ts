import { useRef, useState } from "react";
import { api, randomKey, type Run } from "../api";

/** A message that was sent from the review, with its run or reply. */
export interface Sent {
  key: string;
  text: string;
  run?: Run;
  reply?: string;
}

/** Sends a message, and returns its run. If it has none, the reply says why. `reviewed` is the state that a command is meant for. */
export type Send = (text: string, reviewed?: string) => Promise<Run | undefined>;

/** Sends remarks and commands to a conversation, as the chat page does, and remembers what came of them. */
export function useMessages(conversation: string | undefined, onChange: () => void) {
  const [sent, setSent] = useState<Sent[]>([]);
  // A message that failed keeps its idempotency key, in case the server has taken it after all.
  const unconfirmed = useRef<{ text: string; key: string }>(null);

  const send: Send = async (text, reviewed) => {
    const { key } = unconfirmed.current?.text === text ? unconfirmed.current : (unconfirmed.current = { text, key: randomKey() });
    const { run, reply } = await api.post("/api/conversations/{id}/messages", { path: { id: conversation ?? "" }, key, body: { text, reviewed } });
    unconfirmed.current = null;
    setSent((items) => [...items, { key, text, run, reply }]);
    onChange();
    return run;
  };

  function updateRun(run: Run) {
    setSent((items) => items.map((item) => (item.run?.id === run.id ? { ...item, run } : item)));
    onChange();
  }
  return { sent, send, updateRun, clear: () => setSent([]) };
}
