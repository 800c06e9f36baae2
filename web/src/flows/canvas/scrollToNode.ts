const margin = 56;

/** Scrolls the canvas just enough to show a node. Unlike scrollIntoView, it does not scroll the page. */
export function scrollToNode(node?: Element | null): void {
  const view = node?.closest(".flow-scroller");
  if (!node || !view) return;
  const [box, frame] = [node.getBoundingClientRect(), view.getBoundingClientRect()];
  const overflow = (start: number, end: number, low: number, high: number) => (start < low ? start - low - margin : end > high ? end - high + margin : 0);
  view.scrollBy(overflow(box.left, box.right, frame.left, frame.right), overflow(box.top, box.bottom, frame.top, frame.bottom));
}
