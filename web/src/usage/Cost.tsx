import { formatUsd, type Total } from "./amounts";
import { useStrings } from "./strings";

/** Shows a cost, and says so if all or part of it is unknown. */
export function Cost({ total: { usd, known } }: { total: Total }) {
  const t = useStrings();
  if (known === "none") return <span className="muted" title={t.unknownHint}>{t.unknown}</span>;
  return known === "all" ? formatUsd(usd) : <span title={t.unknownHint}>{t.atLeast(formatUsd(usd))}</span>;
}
