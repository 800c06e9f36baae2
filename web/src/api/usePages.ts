import { useRef } from "react";
import type { Page } from "./types";
import { type Query, useQuery } from "./useQuery";

export interface Pages<T> extends Query<T[]> {
  /** Loads the next page. It is undefined after the last page. */
  more?: () => void;
}

/** Loads a paginated list, one more page on each call of `more`. A reload fetches all loaded pages again. */
export function usePages<T>(key: string, read: (cursor: string, signal: AbortSignal) => Promise<Page<T>>, every?: number): Pages<T> {
  const wanted = useRef(1);
  async function load(signal: AbortSignal) {
    let pages = await read("", signal);
    for (let n = 1; n < wanted.current && pages.next; n++) {
      const { items, next } = await read(pages.next, signal);
      pages = { items: [...pages.items, ...items], next };
    }
    return pages;
  }
  const { data, error, reload } = useQuery(key, load, every);
  function more() {
    wanted.current++;
    reload();
  }
  return { data: data?.items, error, reload, more: data?.next ? more : undefined };
}
