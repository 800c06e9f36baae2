import { useEffect, useEffectEvent, useState } from "react";
import { api, type Flow as Published, useAction } from "../../api";
import { href, navigate } from "../../lib/router";
import { useStore } from "../../lib/store";
import { useCommonStrings } from "../../lib/strings";
import { Button, FormDialog, IconButton, Menu } from "../../ui";
import { NameDialog } from "../library/NameDialog";
import type { EditorSession } from "../model/session.ts";
import { ConflictDialog } from "./ConflictDialog";
import { PublishDialog } from "./PublishDialog";
import { useStrings } from "./strings";
import { draftPath } from "./useFlowCheck";
import type { DraftFileState } from "./useDraftFile";

interface Props {
  session: EditorSession;
  file: DraftFileState;
  /** The name under which the flow is published. */
  flowName: string;
  library: readonly Published[];
  onPublished: () => void;
}

/** The editor's toolbar and keyboard shortcuts: undo, redo, save, publish, copy and delete. */
export function Actions({ session, file, flowName, library, onPublished }: Props) {
  const t = useStrings();
  const common = useCommonStrings();
  const { flow, past, future } = useStore(session.state);
  const { name, revision = "" } = file.saved;
  const [dialog, setDialog] = useState<"publish" | "copy" | "delete">();
  const close = () => setDialog(undefined);
  const save = useAction(file.save);

  const handleKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const target = event.target as Element;
    if (!(event.ctrlKey || event.metaKey) || event.altKey || target.closest("dialog")) return;
    const key = event.key.toLowerCase();
    // Leave undo and redo to the browser while a text field has the focus.
    const handlesUndo = !target.matches("textarea, input:not([type=checkbox])");
    if (key === "s") save.run();
    else if (handlesUndo && key === "z" && !event.shiftKey) session.undo();
    else if (handlesUndo && (key === "y" || key === "z")) session.redo();
    else return;
    event.preventDefault();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => handleKeyDown(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);

  async function remove() {
    await api.delete("/api/drafts/{id}", { path: { id: name }, query: { revision } });
    navigate(href("flows"), { force: true });
  }

  function copy() {
    file.dismiss();
    setDialog("copy");
  }

  return (
    <>
      <IconButton data-repeatable icon="undo" label={t.undo} disabled={past.length === 0} onClick={session.undo} />
      <IconButton data-repeatable icon="redo" label={t.redo} disabled={future.length === 0} onClick={session.redo} />
      <Button pending={save.pending} onClick={() => save.run()}>{t.save}</Button>
      <Button variant="primary" onClick={() => setDialog("publish")}>{t.publish}</Button>
      <Menu label={common.actions} items={[{ label: t.saveAs, icon: "copy", onSelect: copy }, { label: t.delete, icon: "trash", danger: true, onSelect: () => setDialog("delete") }]} />

      {dialog === "publish" && <PublishDialog {...{ file, flowName, library, onPublished }} text={flow.text} onClose={close} />}
      {dialog === "copy" && <NameDialog title={t.saveAsTitle} suggested={`${name}-copy`} source={flow.text} onClose={close} />}
      {dialog === "delete" && (
        <FormDialog title={t.deleteTitle(name)} submit={t.deleteNow} danger onSubmit={remove} onClose={close}>
          <p>{t.deleteAbout(draftPath(name))}</p>
        </FormDialog>
      )}
      {file.conflict && <ConflictDialog {...file.conflict} file={file} session={session} mine={flow.text} onCopy={copy} />}
    </>
  );
}
