import { useRef, useState } from "react";
import { api, randomKey, type Run } from "../api";

/** A message that was sent from the review, with its run or reply. */
export interface Sent {
  key: string;
  text: string;
  run?: Run;
  reply?: string;
}

/** Sends a message, and reports whether it started a run. If it did not, the reply says why. */
export type Send = (text: string) => Promise<boolean>;

/** Sends remarks and commands to a conversation, as the chat page does, and remembers what came of them. */
export function useMessages(conversation: string | undefined, onChange: () => void) {
  const [sent, setSent] = useState<Sent[]>([]);
  // A message that failed keeps its idempotency key, in case the server has taken it after all.
  const unconfirmed = useRef<{ text: string; key: string }>(null);

  const send: Send = async (text) => {
    const { key } = unconfirmed.current?.text === text ? unconfirmed.current : (unconfirmed.current = { text, key: randomKey() });
    const { run, reply } = await api.post("/api/conversations/{id}/messages", { path: { id: conversation ?? "" }, key, body: { text } });
    unconfirmed.current = null;
    setSent((items) => [...items, { key, text, run, reply }]);
    onChange();
    return !!run;
  };

  function updateRun(run: Run) {
    setSent((items) => items.map((item) => (item.run?.id === run.id ? { ...item, run } : item)));
    onChange();
  }
  return { sent, send, updateRun, clear: () => setSent([]) };
}
