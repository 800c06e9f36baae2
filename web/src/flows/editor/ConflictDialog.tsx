import { useAction } from "../../api";
import { Button, Dialog, Notice, toast } from "../../ui";
import { TextDiff } from "../TextDiff";
import { merge } from "../model/diff.ts";
import type { EditorSession } from "../model/session.ts";
import { useStrings } from "./strings";
import type { Conflict, DraftFileState } from "./useDraftFile";

interface Props extends Conflict {
  file: DraftFileState;
  session: EditorSession;
  mine: string;
  onCopy: () => void;
}

/** Shown when a save fails because the file has changed. With every choice, the user's text stays in the editor or its undo history. */
export function ConflictDialog({ theirs, file, session, mine, onCopy }: Props) {
  const t = useStrings();
  const base = file.saved.source ?? "";
  const combined = theirs && merge(base, mine, theirs.source ?? "");
  const write = useAction((text: string) => {
    session.apply(() => text);
    return file.write(theirs?.revision);
  });
  function loadVersion() {
    if (theirs) file.loadVersion(theirs);
    file.dismiss();
    toast(t.tookTheirs);
  }
  const footer = (
    <>
      <Button onClick={onCopy}>{t.saveAs}</Button>
      {theirs && <Button onClick={loadVersion}>{t.takeTheirs}</Button>}
      <Button variant={theirs ? "danger" : "primary"} onClick={() => write.run(mine)}>{theirs ? t.overwrite : t.recreate}</Button>
      {combined && <Button variant="primary" pending={write.pending} onClick={() => write.run(combined)}>{t.combine}</Button>}
    </>
  );
  return (
    <Dialog title={theirs ? t.conflict : t.deleted} wide={!!theirs} onClose={file.dismiss} footer={footer}>
      <p>{theirs ? t.conflictAbout : t.deletedAbout}</p>
      {theirs && !combined && <Notice tone="warn">{t.overlap}</Notice>}
      {theirs && <TextDiff label={t.theirs} before={base} after={theirs.source ?? ""} />}
    </Dialog>
  );
}
