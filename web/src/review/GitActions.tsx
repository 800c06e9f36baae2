import { useState } from "react";
import { useUnsent } from "../lib/unsent";
import { Button, FormDialog, TextField } from "../ui";
import { useStrings } from "./strings";
import type { Changes } from "./useChanges";
import type { Send } from "./useMessages";

interface Props {
  changes: Changes;
  /** The run whose changes are shown, unless they are the whole conversation's. */
  run?: string;
  isBusy: boolean;
  send: Send;
}

/**
 * The buttons that send /undo, /push and /pr. They wait while a turn runs, because the command would come after it,
 * and so act on changes that nobody has seen.
 */
export function GitActions({ changes, run, isBusy, send }: Props) {
  const t = useStrings();
  const [command, setCommand] = useState<"undo" | "push" | "pr">();
  const [message, setMessage] = useUnsent(`push ${changes.conversation}`);
  const close = () => setCommand(undefined);
  const canUndo = !!changes.undo_run && (!run || run === changes.undo_run);
  const button = (name: NonNullable<typeof command>, enabled: boolean) => ({ disabled: !enabled || isBusy, onClick: () => setCommand(name) });

  async function push() {
    if (await send(`/${command} ${message}`.trim())) setMessage("");
  }
  return (
    <>
      {isBusy && <span className="minor" role="status">{t.busy}</span>}
      <Button icon="undo" {...button("undo", canUndo)}>{t.undo}</Button>
      <Button icon="send" variant={changes.has_forge ? "plain" : "primary"} {...button("push", changes.unpushed)}>{t.push}</Button>
      {changes.has_forge && <Button icon="branch" variant="primary" {...button("pr", changes.count > 0)}>{t.pr}</Button>}
      {command === "undo" && <FormDialog danger title={t.undoTitle} submit={t.undo} onSubmit={() => send("/undo")} onClose={close}><p>{t.undoHint}</p></FormDialog>}
      {(command === "push" || command === "pr") && (
        <FormDialog title={t[command]} submit={t.submits[command]} onSubmit={push} onClose={close}>
          <p className="verbatim">{t.hints[command](changes.branch ?? "")}</p>
          <TextField label={t.messages[command]} hint={t.optional} value={message} onChange={setMessage} />
        </FormDialog>
      )}
    </>
  );
}
