import type { Run } from "../api";
import { href, Link } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { DescriptionList, Duration, Time } from "../ui";
import { useDescribeOrigin } from "./describe";
import { useStrings } from "./strings";

export function RunSummary({ run }: { run: Run }) {
  const t = useStrings();
  const common = useCommonStrings();
  const origin = useDescribeOrigin()(run);
  const originHref = run.schedule ? href("schedules", run.schedule) : run.conversation && href("chat", run.conversation);
  const usage = Object.values(run.usage ?? {});
  const sum = (field: "input_tokens" | "output_tokens") => usage.reduce((total, agentUsage) => total + agentUsage[field], 0);
  return (
    <DescriptionList
      className="run-summary"
      rows={[
        [t.startedBy, originHref ? <Link to={originHref}>{origin}</Link> : origin],
        [common.flow, run.flow && (run.version ? `${run.flow}@${run.version}` : `${run.flow} (${t.draft})`)],
        [t.received, <Time exact at={run.created} />],
        [t.inQueue, <Duration from={run.created} to={run.started ?? run.ended} />],
        [t.duration, run.started && run.status !== "interrupted" && <Duration from={run.started} to={run.ended} />],
        [t.tokens, usage.length > 0 && t.inOut(sum("input_tokens"), sum("output_tokens"))],
        ["ID", <code>{run.id}</code>],
      ]}
    />
  );
}
