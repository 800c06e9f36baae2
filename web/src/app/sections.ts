import type { Right } from "../api";
import type { IconName } from "../ui";

/** The sections of the workbench, in the sidebar's order. A name is also the first segment of the section's paths. */
export const sections = [
  { name: "home", icon: "home", needs: "read" },
  { name: "chat", icon: "chat", needs: "start" },
  { name: "inbox", icon: "inbox", needs: "start" },
  { name: "runs", icon: "list", needs: "read" },
  { name: "flows", icon: "flow", needs: "start" },
  { name: "schedules", icon: "clock", needs: "start" },
  { name: "usage", icon: "chart", needs: "read" },
  { name: "access", icon: "key", needs: "read" },
  { name: "team", icon: "person", needs: "administer" },
  { name: "agents", icon: "agent", needs: "administer" },
  { name: "channels", icon: "channel", needs: "administer" },
  { name: "projects", icon: "branch", needs: "administer" },
  { name: "triggers", icon: "route", needs: "administer" },
] as const satisfies { name: string; icon: IconName; needs: Right }[];
