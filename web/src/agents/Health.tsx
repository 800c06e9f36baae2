import "./agents.css";
import { Badge, Button, StatusIcon } from "../ui";
import { useStrings } from "./strings";
import { type Finding, runCheckup, useCheckup } from "./useCheckup";

/** Shows the health of one part of the installation. `part` is the name that `errand doctor` uses, such as "agent coder". */
export function HealthBadge({ part }: { part: string }) {
  const t = useStrings();
  const { pending, findings } = useCheckup();
  const partFindings = findings.filter((finding) => finding.part === part);
  if (partFindings.length === 0) return pending ? <Badge icon="running">{t.checking}</Badge> : <Badge>{t.unchecked}</Badge>;
  return partFindings.every(({ ok }) => ok) ? <Badge tone="ok" icon="succeeded">{t.ready}</Badge> : <Badge tone="danger" icon="alert">{t.trouble}</Badge>;
}

/** Lists the doctor's findings that pass `filter`. With `showPart`, each row names its part instead of its check. */
export function Findings({ filter, showPart }: { filter: (finding: Finding) => boolean; showPart?: boolean }) {
  return useCheckup().findings.filter(filter).map((finding, i) => <FindingRow key={i} finding={finding} showPart={showPart} />);
}

export function FindingRow({ finding: { part, check, ok, detail }, showPart }: { finding: Finding; showPart?: boolean }) {
  return (
    <div className="finding">
      <StatusIcon status={!ok ? "failed" : check === "warning" ? "unknown" : "succeeded"} size={14} />
      <span>{showPart ? part : check}</span>
      <span className={ok ? "verbatim muted" : "verbatim"}>{detail}</span>
    </div>
  );
}

/** The buttons that run the doctor. Repair is offered only for agents, because the doctor cannot repair channels. */
export function CheckButtons({ of }: { of: "agent" | "channel" }) {
  const t = useStrings();
  const { pending, findings } = useCheckup();
  const check = (fix: boolean) => pending || runCheckup(fix);
  return (
    <>
      {of === "agent" && findings.some(({ ok, part }) => !ok && part.startsWith("agent ")) && <Button onClick={() => check(true)}>{t.repair}</Button>}
      <Button icon="repeat" pending={pending} onClick={() => check(false)}>{t.check}</Button>
    </>
  );
}
