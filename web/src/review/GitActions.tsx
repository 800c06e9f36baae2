import { useEffect, useEffectEvent, useState } from "react";
import { useUnsent } from "../lib/unsent";
import { Button, FormDialog, TextField } from "../ui";
import { useStrings } from "./strings";
import type { Changes } from "./useChanges";
import type { Send, Sent } from "./useMessages";

type Command = "undo" | "push" | "pr";

interface Props {
  changes: Changes;
  /** The run whose changes are shown, unless they are the whole conversation's. */
  run?: string;
  isBusy: boolean;
  sent: Sent[];
  send: Send;
}

/**
 * The buttons that send /undo, /push and /pr. A command names the state that was shown when its button was pressed, so the
 * server refuses it after any later change. That is also why they are off while a turn runs.
 */
export function GitActions({ changes, run, isBusy, sent, send }: Props) {
  const t = useStrings();
  const [{ command, state }, setAsked] = useState<{ command?: Command; state?: string }>({});
  const close = () => setAsked({});
  const canUndo = !!changes.undo_run && (!run || run === changes.undo_run);
  const button = (name: Command, enabled: boolean) => ({ disabled: !enabled || isBusy, onClick: () => setAsked({ command: name, state: changes.state }) });

  // The message stays until its push has succeeded, and longer if it was changed meanwhile.
  const [message, setMessage] = useUnsent(`push ${changes.conversation}`);
  const [pushed, setPushed] = useState<{ run?: string; message: string }>();
  const isPushed = sent.some((item) => item.run?.status === "succeeded" && item.run.id === pushed?.run);
  const clearMessage = useEffectEvent(() => message === pushed?.message && setMessage(""));
  useEffect(() => {
    if (isPushed) clearMessage();
  }, [isPushed]);
  const push = async () => setPushed({ run: (await send(`/${command} ${message}`.trim(), state))?.id, message });

  return (
    <>
      {isBusy && <span className="minor" role="status">{t.busy}</span>}
      <Button icon="undo" {...button("undo", canUndo)}>{t.undo}</Button>
      {changes.total && <Button icon="send" variant={changes.has_forge ? "plain" : "primary"} {...button("push", changes.unpushed)}>{t.push}</Button>}
      {changes.total && changes.has_forge && <Button icon="branch" variant="primary" {...button("pr", changes.count > 0)}>{t.pr}</Button>}
      {command === "undo" && <FormDialog danger title={t.undoTitle} submit={t.undo} onSubmit={() => send("/undo", state)} onClose={close}><p>{t.undoHint}</p></FormDialog>}
      {(command === "push" || command === "pr") && (
        <FormDialog keepsEdits title={t[command]} submit={t.submits[command]} onSubmit={push} onClose={close}>
          <p className="verbatim">{t.hints[command](changes.branch ?? "")}</p>
          <TextField label={t.messages[command]} hint={t.optional} value={message} onChange={setMessage} />
        </FormDialog>
      )}
    </>
  );
}
