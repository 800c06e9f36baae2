import { useRef } from "react";
import type { Page } from "./types";
import { type Query, useQuery } from "./useQuery";

export interface Pages<T> extends Query<T[]> {
  /** Loads the next page. It is undefined after the last page. */
  more?: () => void;
}

/** Loads a paginated list, one more page on each call of `more`. A reload fetches all loaded pages again. */
export function usePages<T>(key: string, fetchPage: (cursor: string, signal: AbortSignal) => Promise<Page<T>>, refreshMs?: number): Pages<T> {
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
