import type { Schedule } from "../api";
import { useLocale } from "../lib/i18n";
import { formatZonedTime } from "../lib/time";
import { useStrings } from "./strings";

export function Timing({ schedule: { cron, every, at, zone } }: { schedule: Schedule }) {
  const t = useStrings();
  if (every) return t.every(every);
  return <>{at ? <ZonedTime at={at} /> : <code>{cron}</code>} <span className="minor">{zone}</span></>;
}

/** Shows one of a schedule's times with its weekday, in the schedule's zone. */
export function ZonedTime({ at }: { at: string }) {
  return <time dateTime={at}>{formatZonedTime(at, useLocale())}</time>;
}
