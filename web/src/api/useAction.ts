import { useRef, useState } from "react";
import { toastError } from "../ui/Toasts";
import { asError } from "./client";

export interface Action<Args extends unknown[]> {
  /** Starts the action. It does nothing while the previous call is pending. */
  run: (...args: Args) => void;
  pending: boolean;
  error?: Error;
}

/** Tracks the asynchronous action of a button or a form. An error is shown as a toast, unless `inline` says that the caller shows it. */
export function useAction<Args extends unknown[]>(action: (...args: Args) => Promise<unknown>, { inline = false } = {}): Action<Args> {
  const [state, setState] = useState<{ pending: boolean; error?: Error }>({ pending: false });
  const busy = useRef(false);

  async function execute(args: Args) {
    if (busy.current) return;
    busy.current = true;
    setState({ pending: true });
    let error: Error | undefined;
    try {
      await action(...args);
    } catch (caught) {
      error = asError(caught);
      if (!inline) toastError(error);
    }
    busy.current = false;
    setState({ pending: false, error });
  }
  return { ...state, run: (...args) => void execute(args) };
}
