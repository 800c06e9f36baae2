import type { Schedule, Schemas } from "../api";

export const kinds = ["cron", "every", "at"] as const;

type Name = "name" | "kind" | "cron" | "every" | "at" | "zone" | "agent" | "prompt" | "flow" | "to" | "missed" | "overlap" | "session";

/** The texts of a schedule's form. */
export type Fields = Record<Name, string> & Record<`input.${string}`, string | undefined>;

/** Returns the fields of a stored schedule, or those of a new one. */
export function toFields(schedule: Schedule | undefined, defaultAgent: string): Fields {
  const { name = "", cron = "0 9 * * 1-5", every = "1h", at = "", prompt = "", flow = "", to = "", missed = "once", overlap = "skip", session = "fresh" } = schedule ?? {};
  return {
    name, cron, every, prompt, flow, to, missed, overlap, session,
    kind: kinds.find((kind) => schedule?.[kind]) ?? "cron",
    at: at.slice(0, "2027-01-04T09:00".length), // The server gives it in the schedule's zone.
    zone: schedule ? (schedule.zone ?? "") : Intl.DateTimeFormat().resolvedOptions().timeZone,
    agent: schedule?.agent ?? defaultAgent,
    ...Object.fromEntries(Object.entries(schedule?.input ?? {}).map(([key, value]) => [`input.${key}`, value])),
  };
}

/** Returns the request for a form. What the form has no field for stays as it is in `old`. */
export function toRequest(fields: Fields, inputKeys: string[], old?: Schedule): Schemas["ScheduleRequest"] {
  const { name, kind, cron, every, at, zone, agent, prompt, flow, to, missed, overlap, session } = fields;
  const { grace, only_if, idle_timeout, may_schedule } = old ?? {};
  // The field has no seconds, so a time that was not changed is sent as it came.
  const isSameTime = !!at && old?.at?.startsWith(at) && (old.zone ?? "") === zone;
  const timing = kind === "cron" ? { cron } : kind === "every" ? { every } : { at: isSameTime ? old?.at : at };
  const input = Object.fromEntries(inputKeys.flatMap((key) => (fields[`input.${key}`] ? [[key, fields[`input.${key}`]]] : [])));
  const work = flow ? { flow, input } : { agent, prompt, session };
  return { name: name.trim(), ...timing, zone: zone.trim(), ...work, to: to.trim(), missed, overlap, grace, only_if, idle_timeout, may_schedule } as Schemas["ScheduleRequest"];
}
