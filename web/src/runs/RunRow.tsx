import "./runs.css";
import { type CSSProperties, memo } from "react";
import { type Run, shownStatus } from "../api";
import { href, Link } from "../lib/router";
import { Duration, Icon, StatusIcon, Time } from "../ui";
import { agentOrFlowName, useDescribeOrigin } from "./describe";
import { useStrings } from "./strings";

export const runRowHeight = 56;
/** The height of a search result, which has a third line for its passage. */
export const searchRowHeight = 76;

/** A list item for a run. `index` is its row number in a virtual list. */
export const RunRow = memo(function RunRow({ run, index, height = runRowHeight }: { run: Run; index?: number; height?: number }) {
  const t = useStrings();
  const origin = useDescribeOrigin();
  const position: CSSProperties = index === undefined ? {} : { position: "absolute", top: index * height };
  return (
    <li className="run-row" style={{ height, ...position }}>
      <Link to={href("runs", run.id)}>
        <StatusIcon status={shownStatus(run)} size={18} />
        <span className="grow">
          <span className="run-title truncate">{run.prompt || run.files?.join(", ") || agentOrFlowName(run)}</span>
          {run.passage && (
            <span className="run-passage truncate">
              <span className="minor">{t.passageFields[run.passage.field]}: </span>
              {run.passage.parts.map(({ text, match }, i) => (match ? <mark key={i}>{text}</mark> : text))}
            </span>
          )}
          <span className="row minor">
            <Icon name={run.flow ? "flow" : "agent"} size={13} />
            <span className="truncate">
              {run.flow ? (run.version ? `v${run.version}` : t.draft) : run.agent} · {run.person}{run.source !== "api" && ` · ${origin(run)}`}
              {run.error && <span className="run-error"> · {run.error.slice(0, 200)}</span>}
            </span>
          </span>
        </span>
        <span className="run-duration minor wide-only">{run.started && run.status !== "interrupted" && <Duration from={run.started} to={run.ended} />}</span>
        <span className="run-time minor"><Time at={run.created} /></span>
      </Link>
    </li>
  );
});
