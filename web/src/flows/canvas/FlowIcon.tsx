import { Icon, type IconName } from "../../ui";
import type { Part, Step } from "../model/tree.ts";

// SVG path data for the icons that only flows use, in the same 24 by 24 view box as Icon.
const flowIcons = {
  set: "M6 9h12M6 15h12",
  branch: "M12 3v7M12 10c0 4-6 3-6 8v3M12 10c0 4 6 3 6 8v3M3 18l3 3 3-3M15 18l3 3 3-3",
  parallel: "M4 4h16M4 20h16M7 4v16M12 4v16M17 4v16",
  route: "M6 4v6a4 4 0 0 0 4 4h9M15 10l4 4-4 4",
  lane: "M12 4v16M7 15l5 5 5-5",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
};

export type PartKind = Step["kind"] | Exclude<Part["type"], "step">;
type Name = PartKind | keyof typeof flowIcons;

const sharedIcons: Record<Exclude<Name, keyof typeof flowIcons>, IconName> = {
  agent: "agent", run: "terminal", for: "list", until: "repeat", approve: "person", ask: "question", send: "chat", use: "flow", end: "stop", unknown: "alert",
};

const isFlowIcon = (name: Name): name is keyof typeof flowIcons => name in flowIcons;

export const kindOf = (part: Part): PartKind => (part.type === "step" ? part.kind : part.type);

export function FlowIcon({ name }: { name: Name }) {
  if (!isFlowIcon(name)) return <Icon name={sharedIcons[name]} />;
  return (
    <svg className="icon" width={16} height={16} viewBox="0 0 24 24" aria-hidden>
      <path d={flowIcons[name]} />
    </svg>
  );
}

export function KindTile({ kind }: { kind: PartKind }) {
  return <span className="flow-tile" data-kind={kind}><FlowIcon name={kind} /></span>;
}
