import { useState } from "react";
import { Icon } from "../../ui";
import type { Fault } from "../model/faults.ts";
import { useStrings } from "./strings";
import type { Check } from "./useFlowCheck";

/** The status bar below the flow, with the result of the check. It shows one fault until the user expands it, so its height is stable. */
export function FaultList({ check: { faults, current, error }, onPick }: { check: Check; onPick: (fault: Fault) => void }) {
  const t = useStrings();
  const [expanded, setExpanded] = useState(false);
  const tone = error ? "warn" : faults.length ? "danger" : current ? "ok" : "neutral";
  const state = (
    <span className={`flow-check-status tone-${tone}`} role="status" aria-busy={!current && !error}>
      <Icon name={tone === "ok" ? "succeeded" : tone === "neutral" ? "queued" : "alert"} size={14} />
      {error?.message ?? (faults.length ? t.faults(faults.length) : current ? t.noFaults : t.checking)}
    </span>
  );
  if (faults.length === 0) return <div className="flow-faults">{state}</div>;
  return (
    <div className="flow-faults">
      {faults.length > 1 ? <button type="button" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>{state}<Icon name={expanded ? "down" : "up"} size={14} /></button> : state}
      <ul>
        {faults.slice(0, expanded ? undefined : 1).map((fault, i) => (
          <li key={i}>
            <button type="button" title={fault.message} onClick={() => onPick(fault)}>
              <code>{fault.owner && !fault.owner.startsWith("@") ? fault.owner : fault.line > 0 && t.line(fault.line)}</code>
              <span className={expanded ? undefined : "truncate"}>{fault.message}</span>
            </button>
          </li>
        ))}
      </ul>
    </div>
  );
}
