import { useStatus } from "../api";
import { connection } from "../api/session";
import { useStore } from "../lib/store";
import { Notice } from "../ui";
import { useStrings } from "./strings";

/** Shows problems of the whole installation above every page. */
export function Banners() {
  const t = useStrings();
  const down = useStore(connection) === "down";
  const status = useStatus().data;
  return (
    <div className="banners" aria-live="polite">
      {down && <Notice tone="warn">{t.reconnecting}</Notice>}
      {status?.storage_problem && <Notice tone="danger">{t.storageProblem} {status.storage_problem}</Notice>}
      {status?.config_problem && <Notice tone="warn">{t.configProblem} <code>{status.config_problem}</code></Notice>}
    </div>
  );
}
