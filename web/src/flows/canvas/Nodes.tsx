// The nodes on the canvas. Their props are primitive values, so an edit renders only the nodes that changed. Canvas
// handles their events, and identifies a node by its data-key attribute.

import { memo } from "react";
import { classes } from "../../lib/classes";
import { Icon, StatusIcon, statusStyle } from "../../ui";
import type { Box } from "../model/layout.ts";
import { KindTile, type PartKind } from "./KindTile";
import { useStrings } from "./strings";

export interface NodeProps extends Box {
  id: string;
  /** True if this node is the canvas's tab stop. */
  current: boolean;
  /** The node's role during a move. */
  moving?: "source" | "allowed" | "target";
}

function buttonProps({ id, current, moving, x, y, width, height }: NodeProps) {
  return { type: "button", "data-key": id, "data-moving": moving, tabIndex: current ? 0 : -1, style: { left: x, top: y, width, height } } as const;
}

interface IndicatorProps {
  /** The fault messages, one per line. */
  faults?: string;
  /** When a run is shown: true if the run has reached this node. */
  reached?: boolean;
}

function FaultBadge({ faults }: { faults?: string }) {
  const t = useStrings();
  const count = faults?.split("\n").length;
  return count && <span className="flow-fault-badge" role="img" aria-label={t.faults(count)} title={faults}>{count}</span>;
}

interface PartProps extends NodeProps, IndicatorProps {
  kind: PartKind;
  selected: boolean;
  name: string;
  summary: string;
  /** If set, it is shown instead of the name of the step's kind. */
  agent?: string;
  status?: string;
}

export const PartNode = memo(function PartNode(props: PartProps) {
  const { kind, name, summary, agent, status, selected, faults, reached } = props;
  const t = useStrings();
  const isArm = kind === "route" || kind === "lane";
  return (
    <button {...buttonProps(props)} className={classes("flow-node", isArm ? "flow-arm" : "flow-card", status && `tone-${statusStyle(status).tone}`)} data-kind={kind} data-status={status} data-reached={reached} aria-pressed={selected}>
      {!isArm && <KindTile kind={kind} />}
      <span className="flow-label">
        <span className="flow-name">
          <strong className="truncate">{name || t.unnamed}</strong> <small className={isArm ? "sr-only" : "truncate"}>{agent || t.kinds[kind]}</small>
        </span>{" "}
        {summary && <span className="flow-summary truncate" title={summary}>{summary}</span>}
      </span>
      {status && <StatusIcon status={status} size={18} />}
      <FaultBadge faults={faults} />
    </button>
  );
});

export const TerminalNode = memo(function TerminalNode(props: NodeProps & IndicatorProps & { end: "start" | "finish" }) {
  const t = useStrings();
  return (
    <button {...buttonProps(props)} className="flow-node flow-terminal" data-reached={props.reached}>
      <Icon name={props.end === "start" ? "play" : "check"} size={14} />
      {t[props.end]}
      <FaultBadge faults={props.faults} />
    </button>
  );
});

/** A + button that adds a step, with an optional caption beside it. */
export const SlotNode = memo(function SlotNode(props: NodeProps & { label: string; caption?: string }) {
  return (
    <button {...buttonProps(props)} className={classes("flow-slot", props.caption && "flow-add-button")} aria-label={props.label} title={props.label}>
      <span><Icon name="plus" size={12} />{props.caption}</span>
    </button>
  );
});
