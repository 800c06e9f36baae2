/**
 * Makes one gesture do one thing. The second click of a double click is dropped, and so are the repeats of a held
 * Enter: by then the first may have finished, or another button may have moved into its place.
 * Controls that are meant to be pressed several times, such as Undo, are inside an element with `data-repeatable`.
 */
export function ignoreRepeatedGestures(): void {
  function drop(event: Event, controls: string) {
    const target = event.target as Element;
    if (!target.closest(controls) || target.closest("[data-repeatable]")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", (event) => event.detail > 1 && drop(event, "button, a"), { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && drop(event, "button, a, input"), { capture: true });
}
