import { type RefObject, useLayoutEffect, useState } from "react";

const overscan = 8;

/** Returns the range of rows to render in a virtual list: the visible rows and a few on each side. All rows have the same height. */
export function useVisibleRows(scroller: RefObject<HTMLElement | null>, rowHeight: number): [first: number, end: number] {
  const [first, setFirst] = useState(0);
  const [count, setCount] = useState(0);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const measure = () => {
      setFirst(Math.max(0, Math.floor(element.scrollTop / rowHeight) - overscan));
      setCount(Math.ceil(element.clientHeight / rowHeight) + 2 * overscan);
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener("scroll", measure);
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", measure);
    };
  }, [scroller, rowHeight]);
  return [first, first + count];
}
