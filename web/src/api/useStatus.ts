import { createContext, use } from "react";
import type { Status } from "./types";
import type { Query } from "./useQuery";

export const StatusContext = createContext<Query<Status>>({ reload() {} });

/** Returns the server's status: its agents, channels and unfinished work. AppShell polls it. */
export const useStatus = () => use(StatusContext);
