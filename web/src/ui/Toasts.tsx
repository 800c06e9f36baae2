import { createStore, useStore } from "../lib/store";
import { useCommonStrings } from "../lib/strings";
import { IconButton } from "./Button";
import { Icon } from "./Icon";

interface Toast {
  text: string;
  tone: "ok" | "danger";
}

const toasts = createStore<Toast[]>([]);
const dismiss = (dismissed: Toast) => toasts.set(toasts.get().filter((other) => other !== dismissed));

/** Shows a short message about a success or a failure, which disappears by itself. */
export function toast(text: string, tone: Toast["tone"] = "ok"): void {
  const added = { text, tone };
  toasts.set([...toasts.get().filter((other) => other.text !== text).slice(-2), added]);
  setTimeout(dismiss, tone === "ok" ? 4000 : 15000, added);
}

export const toastError = (error: Error) => toast(error.message, "danger");

export function Toasts() {
  const common = useCommonStrings();
  return (
    <div className="toasts" role="status">
      {useStore(toasts).map((item) => (
        <div key={item.text} className={`toast tone-${item.tone}`}>
          <Icon name={item.tone === "ok" ? "succeeded" : "alert"} />
          <span className="grow">{item.text}</span>
          <IconButton small icon="close" label={common.close} onClick={() => dismiss(item)} />
        </div>
      ))}
    </div>
  );
}
