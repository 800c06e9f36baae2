// The state of the flow editor: the text, the selection, the undo history, and typing that is not yet applied.

import { createStore } from "../../lib/store.ts";
import type { Path } from "../yaml/document.ts";
import { UneditableError } from "../yaml/entries.ts";
import type { Change } from "./changes.ts";
import { readFlow } from "./tree.ts";
import type { Flow } from "./tree.ts";

interface State {
  flow: Flow;
  /** The path of the selected step, route or lane. */
  select?: Path;
  past: Change[];
  future: Change[];
}

/** An edit of a flow. It returns only the new text if the selection does not change. */
export type Edit = (flow: Flow) => Change | string;

/** Text in a form's field that cannot be written to the flow. */
export interface InvalidInput {
  /** The key of the field's step, route or lane. It is empty for the flow's top-level keys. */
  owner: string;
  label: string;
  value: string;
  reason: string;
}

const [typingDelayMs, maxUndos] = [150, 200];

export type EditorSession = ReturnType<typeof createEditorSession>;

export function createEditorSession(text: string, onRefused: () => void) {
  const state = createStore<State>({ flow: readFlow(text), past: [], future: [] });
  /** The value of the field that is being typed in. It may not be applied to the text yet. */
  const typed = createStore<{ field: string; value: string } | undefined>(undefined);
  const invalid = createStore<readonly InvalidInput[]>([]);
  const otherInvalid = ({ owner, label }: InvalidInput) => invalid.get().filter((each) => each.owner !== owner || each.label !== label);
  let typing: { field: string; base: State; edit?: Edit } | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;

  const snapshot = ({ flow, select }: State): Change => ({ text: flow.text, select });

  function commit(base: State, edit: Edit) {
    try {
      const result = edit(base.flow);
      const { text, select } = typeof result === "string" ? { text: result, select: state.get().select } : result;
      if (text === base.flow.text) state.set({ ...base, select });
      else state.set({ flow: readFlow(text), select, past: [...base.past.slice(1 - maxUndos), snapshot(base)], future: [] });
    } catch (error) {
      if (!(error instanceof UneditableError)) throw error;
      onRefused();
    }
  }

  function flush() {
    clearTimeout(timer);
    if (!typing?.edit) return;
    commit(typing.base, typing.edit);
    typing.edit = undefined;
  }

  /** Applies any pending typing, and returns the resulting flow. */
  function applyTyping(): Flow {
    flush();
    typing = undefined;
    typed.set(undefined);
    return state.get().flow;
  }

  function moveInHistory(from: "past" | "future", to: "past" | "future") {
    applyTyping();
    const current = state.get();
    const target = current[from].at(-1);
    if (target) state.set({ ...current, flow: readFlow(target.text), select: target.select, [from]: current[from].slice(0, -1), [to]: [...current[to], snapshot(current)] });
  }

  return {
    state,
    typed,
    invalid,
    keepInvalid: (input: InvalidInput) => invalid.set([...otherInvalid(input), input]),
    dropInvalid: (input: InvalidInput) => invalid.set(otherInvalid(input)),
    applyTyping,
    /** Replaces the text, and forgets the undo history. */
    reset: (text: string) => state.set({ flow: readFlow(text), select: state.get().select, past: [], future: [] }),
    apply: (edit: Edit) => {
      applyTyping();
      commit(state.get(), edit);
    },
    /**
     * Handles a keystroke. The edit is applied after a short delay or, with `onBlurOnly`, when the field loses the
     * focus. It is always applied to the text from before the first keystroke. So a field that is emptied and filled
     * again keeps its position and its comment, and one undo reverts all of the typing.
     */
    type(field: string, value: string, edit: Edit, onBlurOnly = false) {
      if (typing?.field !== field) applyTyping();
      typing = { field, base: typing?.base ?? state.get(), edit };
      typed.set({ field, value });
      clearTimeout(timer);
      if (!onBlurOnly) timer = setTimeout(flush, typingDelayMs);
    },
    select(select?: Path) {
      applyTyping();
      state.set({ ...state.get(), select });
    },
    undo: () => moveInHistory("past", "future"),
    redo: () => moveInHistory("future", "past"),
  };
}
