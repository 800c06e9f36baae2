/** Resolves after the given time, or as soon as the signal is aborted. */
export function sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(done, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", done);
    function done() {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      resolve();
    }
  });
}

/** Starts `work` whenever the tab becomes visible, and aborts it when the tab is hidden. Returns a cleanup function. */
export function whileVisible(work: (signal: AbortSignal) => Promise<void>): () => void {
  let current: AbortController | undefined;
  function update() {
    current?.abort();
    if (document.hidden) return;
    const { signal } = (current = new AbortController());
    work(signal).catch((error: unknown) => signal.aborted || reportError(error));
  }
  update();
  document.addEventListener("visibilitychange", update);
  return () => {
    document.removeEventListener("visibilitychange", update);
    current?.abort();
  };
}
