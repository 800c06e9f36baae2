import { type KeyboardEvent, type PointerEvent, type ReactNode, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Button, IconButton } from "../../ui";
import { useStrings } from "./strings";
import { trackPointer } from "./trackPointer";

const [minZoom, readableZoom, maxZoom, zoomStep] = [0.2, 0.7, 2, 1.25];

interface Props {
  width: number;
  height: number;
  /** Called once, after the initial zoom has been set. */
  onOpen: () => void;
  children: ReactNode;
}

/** A container that pans and zooms. Panning uses native scrolling, so the mouse wheel, touch and keyboard focus all work. */
export function Viewport({ width, height, onOpen, children }: Props) {
  const t = useStrings();
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState(1);

  /** Zooms around a point on the screen, which is the centre of the view by default. */
  function zoomTo(targetZoom: number, point?: { clientX: number; clientY: number }) {
    const [view, inner] = [scroller.current, content.current];
    if (!view || !inner) return;
    const [frame, before] = [view.getBoundingClientRect(), inner.getBoundingClientRect()];
    const { clientX, clientY } = point ?? { clientX: frame.left + frame.width / 2, clientY: frame.top + frame.height / 2 };
    const next = Math.min(Math.max(targetZoom, Math.min(minZoom, zoomToFit())), maxZoom);
    flushSync(() => setZoom(next));
    const after = inner.getBoundingClientRect();
    view.scrollBy(after.left + ((clientX - before.left) * next) / zoom - clientX, after.top + ((clientY - before.top) * next) / zoom - clientY);
  }

  function zoomToFit(): number {
    const { clientWidth = width, clientHeight = height } = scroller.current ?? {};
    return Math.min(1, (clientWidth - 1) / width, (clientHeight - 1) / height);
  }

  // Keep the flow's centre line at the same place on the screen when the flow's width changes.
  const previousWidth = useRef(0);
  const keepCentred = useEffectEvent((view: HTMLElement) => {
    if (previousWidth.current) view.scrollBy(((width - previousWidth.current) * zoom) / 2, 0);
    previousWidth.current = width;
  });
  useLayoutEffect(() => void (scroller.current && keepCentred(scroller.current)), [width]);

  const initialize = useEffectEvent((view: HTMLElement) => {
    flushSync(() => setZoom(Math.min(1, Math.max(readableZoom, (view.clientWidth - 1) / width))));
    view.scrollLeft = (view.scrollWidth - view.clientWidth) / 2;
    onOpen();
  });
  const zoomBy = useEffectEvent((factor: number, point: { clientX: number; clientY: number }) => zoomTo(zoom * factor, point));

  // Use native listeners. React's wheel and touch listeners are passive, so they cannot stop the browser from zooming
  // the page.
  useEffect(() => {
    const view = scroller.current;
    if (!view) return;
    const observer = new ResizeObserver(() => {
      if (view.clientWidth === 0) return;
      observer.disconnect();
      requestAnimationFrame(() => initialize(view));
    });
    observer.observe(view);
    const listeners = new AbortController();
    const options = { passive: false, signal: listeners.signal };
    let pinchDistance = 0;
    function handlePinch(event: TouchEvent) {
      const [a, b] = event.touches;
      if (!a || !b) return;
      if (event.cancelable) event.preventDefault();
      const distance = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
      if (event.type === "touchmove" && pinchDistance) zoomBy(distance / pinchDistance, { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });
      pinchDistance = distance;
    }
    function handleWheel(event: WheelEvent) {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoomBy(Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 120), event);
    }
    view.addEventListener("touchstart", handlePinch, options);
    view.addEventListener("touchmove", handlePinch, options);
    view.addEventListener("wheel", handleWheel, options);
    return () => {
      observer.disconnect();
      listeners.abort();
    };
  }, []);

  function pan(event: PointerEvent<HTMLElement>) {
    const view = event.currentTarget;
    const onScrollbar = event.target === view && (event.nativeEvent.offsetX >= view.clientWidth || event.nativeEvent.offsetY >= view.clientHeight);
    if (onScrollbar || (event.target as Element).closest("button, input")) return;
    const [x, y] = [view.scrollLeft + event.clientX, view.scrollTop + event.clientY];
    trackPointer(event, { move: ({ clientX, clientY }) => view.scrollTo(x - clientX, y - clientY) });
  }

  function zoomByKey(event: KeyboardEvent) {
    const targetZoom = { "+": zoom * zoomStep, "=": zoom * zoomStep, "-": zoom / zoomStep, "0": zoomToFit() }[event.key];
    if (targetZoom && !event.ctrlKey && !event.metaKey && !(event.target instanceof HTMLInputElement)) zoomTo(targetZoom);
  }

  return (
    <div className="flow-viewport" onKeyDown={zoomByKey}>
      <div ref={scroller} className="flow-scroller" onPointerDown={pan}>
        <div className="flow-extent" style={{ width: width * zoom, height: height * zoom }}>
          <div ref={content} className="flow-content" style={{ width, height, transform: `scale(${zoom})` }}>{children}</div>
        </div>
      </div>
      <div className="flow-zoom">
        <IconButton small data-repeatable icon="minus" label={t.zoomOut} onClick={() => zoomTo(zoom / zoomStep)} />
        <Button small variant="ghost" className="numeric" title={t.actualSize} onClick={() => zoomTo(1)}>{Math.round(zoom * 100)}%</Button>
        <IconButton small data-repeatable icon="plus" label={t.zoomIn} onClick={() => zoomTo(zoom * zoomStep)} />
        <IconButton small icon="fit" label={t.fit} onClick={() => zoomTo(zoomToFit())} />
      </div>
    </div>
  );
}

const scrollMargin = 56;

/** Scrolls the canvas just enough to show a node. Unlike scrollIntoView, it does not scroll the page. */
export function scrollToNode(node?: Element | null): void {
  const view = node?.closest(".flow-scroller");
  if (!node || !view) return;
  const [box, frame] = [node.getBoundingClientRect(), view.getBoundingClientRect()];
  const overflow = (start: number, end: number, low: number, high: number) => (start < low ? start - low - scrollMargin : end > high ? end - high + scrollMargin : 0);
  view.scrollBy(overflow(box.left, box.right, frame.left, frame.right), overflow(box.top, box.bottom, frame.top, frame.bottom));
}
