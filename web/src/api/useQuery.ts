import { useCallback, useEffect, useEffectEvent, useRef, useState } from "react";
import { sleep, whileVisible } from "../lib/wait";
import { ApiError, asError } from "./client";

export interface Query<T> {
  /** The latest result for this key. It is kept if a later load fails. */
  data?: T;
  error?: Error;
  /** Loads again. Several calls during one load cause only one more load. */
  reload: () => void;
}

const retryAfter = 2000;

/**
 * Calls `load` when the key changes or the tab becomes visible, and retries while the server is unreachable. A null key
 * loads nothing. `refreshMs` also polls at that interval, and can be a function of the latest result.
 */
export function useQuery<T>(key: string | null, load: (signal: AbortSignal) => Promise<T>, every?: number | ((data: T) => number | undefined)): Query<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: Error }>();
  const wake = useRef<AbortController>(null);
  const loadNow = useEffectEvent(load);
  const interval = useEffectEvent((data?: T) => (typeof every !== "function" ? every : data === undefined ? undefined : every(data)));
  const period = typeof every === "number" && every;

  useEffect(() => {
    if (key === null) return;
    return whileVisible(async (signal) => {
      while (!signal.aborted) {
        const woken = (wake.current = new AbortController()).signal;
        let pause = interval();
        try {
          const data = await loadNow(signal);
          if (signal.aborted) return;
          setState({ key, data });
          pause = interval(data);
        } catch (thrown) {
          if (signal.aborted) return;
          setState((old) => ({ key, data: old?.key === key ? old.data : undefined, error: asError(thrown) }));
          if (!(thrown instanceof ApiError) || thrown.status === 0 || thrown.status > 500) pause = retryAfter;
        }
        await sleep(pause ?? 2 ** 31 - 1, AbortSignal.any([signal, woken]));
      }
    });
  }, [key, period]);

  const reload = useCallback(() => wake.current?.abort(), []);
  return state?.key === key ? { data: state.data, error: state.error, reload } : { reload };
}
