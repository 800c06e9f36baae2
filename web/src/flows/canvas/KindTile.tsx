import { Icon, type IconName } from "../../ui";
import type { Part, Step } from "../model/tree.ts";

export type PartKind = Step["kind"] | Exclude<Part["type"], "step">;

const icons: Record<PartKind, IconName> = {
  agent: "agent", run: "terminal", for: "list", until: "repeat", approve: "person", ask: "question", send: "chat", git: "branch", use: "flow", end: "stop", unknown: "alert",
  set: "set", branch: "branch", parallel: "parallel", route: "route", lane: "lane",
};

export const kindOf = (part: Part): PartKind => (part.type === "step" ? part.kind : part.type);

export function KindTile({ kind }: { kind: PartKind }) {
  return <span className="flow-tile" data-kind={kind}><Icon name={icons[kind]} /></span>;
}
