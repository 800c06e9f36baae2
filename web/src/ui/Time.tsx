import { useLocale } from "../lib/i18n";
import { day, formatDuration, formatRelative, formatTime, useNow } from "../lib/time";

/** Shows a relative time such as "5 min ago", with the exact time as its tooltip. `exact` swaps the two. */
export function Time({ at, exact }: { at: string; exact?: boolean }) {
  const locale = useLocale();
  const relative = formatRelative(Date.parse(at) - useNow(10_000), locale);
  const absolute = formatTime(at, locale);
  return <time dateTime={at} title={exact ? relative : absolute}>{exact ? absolute : relative}</time>;
}

/** Shows the time between `from` and `to`. Without `to`, it counts up every second. */
export function Duration({ from, to }: { from: string; to?: string }) {
  const now = useNow(to ? day : undefined);
  const elapsed = (to ? Date.parse(to) : now) - Date.parse(from);
  return <span className="numeric">{to ? formatDuration(elapsed) : formatDuration(Math.max(1000, elapsed - (elapsed % 1000)))}</span>;
}
