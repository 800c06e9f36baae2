import { useEffect, useEffectEvent, useRef, useState } from "react";
import { api, hasStatus, ignoreStatus, type Schemas } from "../../api";
import { createStore, useStore } from "../../lib/store";
import type { EditorSession } from "../model/session.ts";

export type DraftFile = Schemas["DraftFile"];

/** A save that failed because the file had changed on the server. */
export interface Conflict {
  /** The file as it is on the server, or undefined if it was deleted. */
  theirs?: DraftFile;
}

export type DraftFileState = ReturnType<typeof useDraftFile>;

/**
 * Connects an editor session, whose edits started from `base`, to its file. If a newer version is fetched and there are
 * no unsaved changes, it replaces the text.
 */
export function useDraftFile(fetched: DraftFile, base: DraftFile, session: EditorSession) {
  const path = { id: fetched.name };
  const [stored] = useState(() => createStore(base));
  const saved = useStore(stored);
  const [conflict, setConflict] = useState<Conflict>();

  /** Saves the text if the file has the given revision. Otherwise it sets `conflict` and returns false. */
  async function write(revision: string | undefined): Promise<boolean> {
    try {
      stored.set(await api.put("/api/drafts/{id}", { path, body: { source: session.applyTyping().text, revision } }));
      setConflict(undefined);
      return true;
    } catch (caught) {
      if (!hasStatus(caught, 409)) throw caught;
      const theirs = await api.get("/api/drafts/{id}", { path }).catch(ignoreStatus(404));
      setConflict({ theirs });
      return false;
    }
  }

  // Saves run one after another. Otherwise the second would conflict with the first.
  const lastSave = useRef<Promise<unknown>>(Promise.resolve());
  function save(): Promise<boolean> {
    const saving = lastSave.current.then(() => write(stored.get().revision));
    lastSave.current = saving.catch(() => undefined);
    return saving;
  }

  function loadVersion(theirs: DraftFile) {
    session.apply(() => ({ text: theirs.source ?? "" }));
    stored.set(theirs);
  }

  const refresh = useEffectEvent((file: DraftFile) => {
    const newer = file.revision !== saved.revision && Date.parse(file.modified) > Date.parse(saved.modified);
    if (!newer || session.applyTyping().text !== (saved.source ?? "")) return;
    // The history goes too: each text in it lacks the outside change, and saving one would erase that without a conflict.
    session.reset(file.source ?? "");
    stored.set(file);
  });
  useEffect(() => refresh(fetched), [fetched]);

  return { saved, conflict, write, loadVersion, save, dismiss: () => setConflict(undefined) };
}
