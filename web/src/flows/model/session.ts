// The state of the flow editor: the text, the selection, the undo history, and typing that is not yet applied.

import { createStore } from "../../lib/store.ts";
import type { Path } from "../yaml/document.ts";
import { Uneditable } from "../yaml/entries.ts";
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

const [pause, mostUndos] = [150, 200];

export type Session = ReturnType<typeof createSession>;

export function createSession(text: string, onRefused: () => void) {
  const state = createStore<State>({ flow: readFlow(text), past: [], future: [] });
  /** The value of the field that is being typed in. It may not be applied to the text yet. */
  const typed = createStore<{ field: string; value: string } | undefined>(undefined);
  let typing: { field: string; base: State; edit?: Edit } | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;

  const snapshot = ({ flow, select }: State): Change => ({ text: flow.text, select });

  function commit(base: State, edit: Edit) {
    try {
      const result = edit(base.flow);
      const { text, select } = typeof result === "string" ? { text: result, select: state.get().select } : result;
      if (text === base.flow.text) state.set({ ...base, select });
      else state.set({ flow: readFlow(text), select, past: [...base.past.slice(1 - mostUndos), snapshot(base)], future: [] });
    } catch (error) {
      if (!(error instanceof Uneditable)) throw error;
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
  function settle(): Flow {
    flush();
    typing = undefined;
    typed.set(undefined);
    return state.get().flow;
  }

  function travel(from: "past" | "future", to: "past" | "future") {
    settle();
    const now = state.get();
    const then = now[from].at(-1);
    if (then) state.set({ ...now, flow: readFlow(then.text), select: then.select, [from]: now[from].slice(0, -1), [to]: [...now[to], snapshot(now)] });
  }

  return {
    state,
    typed,
    settle,
    apply: (edit: Edit) => {
      settle();
      commit(state.get(), edit);
    },
    /**
     * Handles a keystroke. The edit is applied after a short delay or, with `onBlurOnly`, when the field loses the
     * focus. It is always applied to the text from before the first keystroke. So a field that is emptied and filled
     * again keeps its position and its comment, and one undo reverts all of the typing.
     */
    type(field: string, value: string, edit: Edit, held = false) {
      if (typing?.field !== field) settle();
      typing = { field, base: typing?.base ?? state.get(), edit };
      typed.set({ field, value });
      clearTimeout(timer);
      if (!held) timer = setTimeout(flush, pause);
    },
    select(select?: Path) {
      settle();
      state.set({ ...state.get(), select });
    },
    undo: () => travel("past", "future"),
    redo: () => travel("future", "past"),
  };
}
