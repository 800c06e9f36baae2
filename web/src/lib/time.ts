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
  const whole = (unit: number, within = Infinity) => Math.floor((n % within) / unit);
  if (n < second) return `${whole(1)}ms`;
  if (n < 10 * second) return `${whole(100) / 10}s`;
  if (n < minute) return `${whole(second)}s`;
  if (n < hour) return `${whole(minute)}m ${whole(second, minute)}s`;
  if (n < day) return `${whole(hour)}h ${whole(minute, hour)}m`;
  return `${whole(day)}d ${whole(hour, day)}h`;
}

// Formatters are cached because creating one is much slower than using one.
function byLocale<T>(make: (locale: string) => T): (locale: string) => T {
  const made: Record<string, T> = {};
  return (locale) => (made[locale] ??= make(locale));
}

const absolute = byLocale((locale) => new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "medium" }));
const relative = byLocale((locale) => new Intl.RelativeTimeFormat(locale, { numeric: "auto", style: "short" }));

export const formatTime = (at: string, locale: string) => absolute(locale).format(new Date(at));

export function formatRelative(milliseconds: number, locale: string): string {
  const size = Math.abs(milliseconds);
  if (size < minute) return relative(locale).format(0, "second");
  const [unit, name] = size < hour ? [minute, "minute" as const] : size < 2 * day ? [hour, "hour" as const] : [day, "day" as const];
  return relative(locale).format(Math.round(milliseconds / unit), name);
}
