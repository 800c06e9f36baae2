import { createContext, use } from "react";
import type { Me } from "./types";

/** What a part of the page needs. It only decides what is shown: the server checks every request. */
export type Right = "read" | "start" | "administer";

const rolesFor: Record<Right, Me["role"][]> = {
  read: ["owner", "member", "viewer"],
  /** Chat, run published flows, and handle the runs and schedules that one can see. */
  start: ["owner", "member"],
  administer: ["owner"],
};

export const hasRight = (me: Me, right: Right) => rolesFor[right].includes(me.role);

export const MeContext = createContext<Me | null>(null);

/** Returns the person who is signed in. */
export function useMe(): Me {
  const me = use(MeContext);
  if (!me) throw new Error("useMe is called outside AppShell");
  return me;
}

export const useCan = (right: Right) => hasRight(useMe(), right);
