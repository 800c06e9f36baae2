import type { PointerEvent as ReactPointerEvent } from "react";

interface Handlers {
  move: (event: PointerEvent) => void;
  /** Called only if the pointer has moved. `dropped` is false if the user pressed Escape. */
  end?: (dropped: boolean) => void;
}

const dragThreshold = 5;

/** Tracks a mouse drag, once the pointer has moved a few pixels. Touch is ignored, so that a finger scrolls. */
export function trackPointer(start: ReactPointerEvent, { move, end }: Handlers): void {
  if (start.button !== 0 || start.pointerType === "touch") return;
  const listeners = new AbortController();
  const options = { signal: listeners.signal };
  let moved = false;
  function stop(dropped: boolean) {
    listeners.abort();
    if (!moved) return;
    // Suppress the click event that the browser fires after a drag.
    addEventListener("click", (click) => click.detail > 0 && click.stopPropagation(), { capture: true, once: true, signal: AbortSignal.timeout(0) });
    end?.(dropped);
  }
  function handleMove(event: PointerEvent) {
    moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > dragThreshold;
    if (moved) move(event);
  }
  addEventListener("pointermove", handleMove, options);
  addEventListener("pointerup", () => stop(true), options);
  addEventListener("pointercancel", () => stop(false), options);
  addEventListener("keydown", (event) => event.key === "Escape" && stop(false), options);
}
