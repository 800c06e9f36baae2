import { useCallback, useEffect, useEffectEvent, useRef, useState } from "react";
import { sleep, whileVisible } from "../lib/wait";
import { ApiError, asError } from "./client";
import type { Page } from "./types";

export interface Query<T> {
  /** The latest result for this key. It is kept if a later load fails. */
  data?: T;
  error?: Error;
  /** Loads again. Several calls during one load cause only one more load. */
  reload: () => void;
}

const retryDelayMs = 2000;

/**
 * Calls `load` when the key changes or the tab becomes visible, and retries while the server is unreachable. A null key
 * loads nothing. `refreshMs` also polls at that interval, and can be a function of the latest result.
 */
export function useQuery<T>(key: string | null, load: (signal: AbortSignal) => Promise<T>, refreshMs?: number | ((data: T) => number | undefined)): Query<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: Error }>();
  const reloadController = useRef<AbortController>(null);
  const loadNow = useEffectEvent(load);
  const interval = useEffectEvent((data?: T) => (typeof refreshMs !== "function" ? refreshMs : data === undefined ? undefined : refreshMs(data)));
  const fixedInterval = typeof refreshMs === "number" && refreshMs;

  useEffect(() => {
    if (key === null) return;
    return whileVisible(async (signal) => {
      let intervalMs = interval();
      while (!signal.aborted) {
        const reloadSignal = (reloadController.current = new AbortController()).signal;
        let delayMs = intervalMs;
        try {
          const data = await loadNow(signal);
          if (signal.aborted) return;
          setState({ key, data });
          delayMs = intervalMs = interval(data);
        } catch (caught) {
          if (signal.aborted) return;
          setState((old) => ({ key, data: old?.key === key ? old.data : undefined, error: asError(caught) }));
          if (!(caught instanceof ApiError) || caught.status === 0 || caught.status > 500) delayMs = retryDelayMs;
        }
        await sleep(delayMs ?? 2 ** 31 - 1, AbortSignal.any([signal, reloadSignal]));
      }
    });
  }, [key, fixedInterval]);

  const reload = useCallback(() => reloadController.current?.abort(), []);
  return state?.key === key ? { data: state.data, error: state.error, reload } : { reload };
}

export interface Pages<T> extends Query<T[]> {
  /** Loads the next page. It is undefined after the last page. */
  more?: () => void;
}

/** Loads a paginated list, one more page on each call of `more`. A reload fetches all loaded pages again. */
export function usePages<T>(key: string | null, fetchPage: (cursor: string, signal: AbortSignal) => Promise<Page<T>>, refreshMs?: number): Pages<T> {
  const pageCount = useRef(1);
  async function load(signal: AbortSignal) {
    let pages = await fetchPage("", signal);
    for (let n = 1; n < pageCount.current && pages.next; n++) {
      const { items, next } = await fetchPage(pages.next, signal);
      pages = { items: [...pages.items, ...items], next };
    }
    return pages;
  }
  const { data, error, reload } = useQuery(key, load, refreshMs);
  function more() {
    pageCount.current++;
    reload();
  }
  return { data: data?.items, error, reload, more: data?.next ? more : undefined };
}
