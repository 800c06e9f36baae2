import { useSyncExternalStore } from "react";
import { createStore } from "./store";

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
export const day = 24 * hour;

const now = createStore(Date.now());
setInterval(() => document.hidden || now.set(Date.now()), second);

/** Returns the current time, rounded down to a multiple of `step`, so that the component renders only once per step. */
export const useNow = (step = second) => useSyncExternalStore(now.subscribe, () => now.get() - (now.get() % step));

export function formatDuration(milliseconds: number): string {
  const n = Math.max(0, milliseconds);
  const count = (unit: number, within = Infinity) => Math.floor((n % within) / unit);
  if (n < second) return `${count(1)}ms`;
  if (n < 10 * second) return `${count(100) / 10}s`;
  if (n < minute) return `${count(second)}s`;
  if (n < hour) return `${count(minute)}m ${count(second, minute)}s`;
  if (n < day) return `${count(hour)}h ${count(minute, hour)}m`;
  return `${count(day)}d ${count(hour, day)}h`;
}

// Formatters are cached because creating one is much slower than using one.
function cacheByLocale<T>(create: (locale: string) => T): (locale: string) => T {
  const cache: Record<string, T> = {};
  return (locale) => (cache[locale] ??= create(locale));
}

const absoluteFormatter = cacheByLocale((locale) => new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "medium" }));
const weekdayFormatter = cacheByLocale((locale) => {
  return new Intl.DateTimeFormat(locale, { weekday: "short", year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", timeZone: "UTC" });
});
const relativeFormatter = cacheByLocale((locale) => new Intl.RelativeTimeFormat(locale, { numeric: "auto", style: "short" }));

export const formatTime = (at: string, locale: string) => absoluteFormatter(locale).format(new Date(at));

/** Formats an RFC 3339 time with its weekday, as a clock at its own offset shows it. Any other text stays as it is. */
export function formatZonedTime(at: string, locale: string): string {
  const clock = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/.exec(at)?.[0];
  return clock ? weekdayFormatter(locale).format(new Date(`${clock}Z`)) : at;
}

export function formatRelative(milliseconds: number, locale: string): string {
  const size = Math.abs(milliseconds);
  if (size < minute) return relativeFormatter(locale).format(0, "second");
  const [unit, name] = size < hour ? [minute, "minute" as const] : size < 2 * day ? [hour, "hour" as const] : [day, "day" as const];
  return relativeFormatter(locale).format(Math.round(milliseconds / unit), name);
}
