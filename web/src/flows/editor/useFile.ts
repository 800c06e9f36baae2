import { useEffect, useEffectEvent, useState } from "react";
import { api, ApiError, type Schemas } from "../../api";
import { createStore, useStore } from "../../lib/store";
import type { Session } from "../model/session.ts";

export type DraftFile = Schemas["DraftFile"];

/** A save that failed because the file had changed on the server. */
export interface Conflict {
  /** The file as it is on the server, or undefined if it was deleted. */
  theirs?: DraftFile;
}

export type File = ReturnType<typeof useFile>;

const refused = (thrown: unknown, status: number) => thrown instanceof ApiError && thrown.status === status;

/** Connects an editor session to its file. If a newer version is fetched and there are no unsaved changes, it replaces the text. */
export function useFile(read: DraftFile, session: Session) {
  const path = { id: read.name };
  const [stored] = useState(() => createStore(read));
  const saved = useStore(stored);
  const [conflict, setConflict] = useState<Conflict>();

  /** Saves the text if the file has the given revision. Otherwise it sets `conflict` and returns false. */
  async function write(revision: string | undefined): Promise<boolean> {
    try {
      stored.set(await api.put("/api/drafts/{id}", { path, body: { source: session.settle().text, revision } }));
      setConflict(undefined);
      return true;
    } catch (thrown) {
      if (!refused(thrown, 409)) throw thrown;
      const theirs = await api.get("/api/drafts/{id}", { path }).catch((error: unknown) => {
        if (!refused(error, 404)) throw error;
        return undefined;
      });
      setConflict({ theirs });
      return false;
    }
  }

  function take(theirs: DraftFile) {
    session.apply(() => ({ text: theirs.source ?? "" }));
    stored.set(theirs);
  }

  const refresh = useEffectEvent((file: DraftFile) => {
    const newer = file.revision !== saved.revision && Date.parse(file.modified) > Date.parse(saved.modified);
    if (newer && session.settle().text === (saved.source ?? "")) take(file);
  });
  useEffect(() => refresh(read), [read]);

  return { saved, conflict, write, take, save: () => write(saved.revision), dismiss: () => setConflict(undefined) };
}
