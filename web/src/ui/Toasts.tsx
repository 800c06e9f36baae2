import { createStore, useStore } from "../lib/store";
import { useCommon } from "../lib/strings";
import { IconButton } from "./Button";
import { Icon } from "./Icon";

interface Toast {
  text: string;
  tone: "ok" | "danger";
}

const shown = createStore<Toast[]>([]);
const dismiss = (gone: Toast) => shown.set(shown.get().filter((other) => other !== gone));

/** Shows a short message about a success or a failure, which disappears by itself. */
export function toast(text: string, tone: Toast["tone"] = "ok"): void {
  const added = { text, tone };
  shown.set([...shown.get().filter((other) => other.text !== text).slice(-2), added]);
  setTimeout(dismiss, tone === "ok" ? 4000 : 15000, added);
}

export const toastError = (error: Error) => toast(error.message, "danger");

export function Toasts() {
  const common = useCommon();
  return (
    <div className="toasts" role="status">
      {useStore(shown).map((one) => (
        <div key={one.text} className={`toast tone-${one.tone}`}>
          <Icon name={one.tone === "ok" ? "succeeded" : "alert"} />
          <span className="grow">{one.text}</span>
          <IconButton small icon="close" label={common.close} onClick={() => dismiss(one)} />
        </div>
      ))}
    </div>
  );
}
