// Keeps a draft's unsaved edits in the tab, so that they survive a sign-out or a reload.

import { useEffect } from "react";
import { connection } from "../../api/session";
import { pathSegments } from "../../lib/router";
import { readUnsent, writeUnsent } from "../../lib/unsent";
import type { EditorSession, InvalidInput } from "../model/session.ts";
import type { DraftFile } from "./useDraftFile";

interface KeptEdits {
  /** The file that the edits started from. If it has changed since, saving shows the conflict. */
  base: DraftFile;
  text: string;
  invalid: readonly InvalidInput[];
}

const placeOf = (name: string) => `flow ${name}`;

export const readKeptEdits = (person: string, name: string) => JSON.parse(readUnsent(person, placeOf(name)) || "null") as KeptEdits | null;

export function useKeptEdits(person: string, base: DraftFile, session: EditorSession): void {
  useEffect(() => {
    const place = placeOf(base.name);
    function keep() {
      const edits: KeptEdits = { base, text: session.state.get().flow.text, invalid: session.invalid.get() };
      writeUnsent(person, place, edits.text !== (base.source ?? "") || edits.invalid.length > 0 ? JSON.stringify(edits) : "");
    }
    keep();
    const stops = [session.state.subscribe(keep), session.invalid.subscribe(keep)];
    return () => {
      stops.forEach((stop) => stop());
      // Whoever has gone to another page has agreed to lose the edits.
      if (pathSegments(location.pathname).join("/") !== `flows/${base.name}`) writeUnsent(person, place, "");
    };
  }, [person, base, session]);

  // A sign-out closes the editor, and a field that is removed reports no loss of focus.
  useEffect(() => connection.subscribe(() => connection.get() === "signed-out" && session.applyTyping()), [session]);
}
