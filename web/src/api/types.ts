import type { components } from "./schema.gen";

export type Schemas = components["schemas"];

export type Me = Schemas["Me"];
export type Budget = Schemas["BudgetLimit"];
export type Run = Schemas["Run"];
export type Step = Schemas["Step"];
export type TraceEvent = Schemas["Event"];
export type Question = Schemas["Question"];
export type Delivery = Schemas["Delivery"];
export type Flow = Schemas["Flow"];
export type Pairing = Schemas["Pairing"];
export type Schedule = Schemas["Schedule"];
export type Status = Schemas["Status"];

export interface Page<T> {
  items: T[];
  next: string;
}

/** Reports whether a run has ended or is interrupted. Such a run does not change unless a person acts. */
export const isSettled = (run: Run) => !["queued", "running", "waiting"].includes(run.status);

/** Returns the status to show. A run whose work was skipped is stored as succeeded. */
export const shownStatus = (run: Run) => (run.skipped && run.status === "succeeded" ? "skipped" : run.status);

/** Reports whether a channel has not yet connected, and has not yet failed to. */
export const isConnecting = (channel: Status["channels"][number]) => !channel.connected && !channel.problem;
