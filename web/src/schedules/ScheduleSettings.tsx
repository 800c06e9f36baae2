import type { Schedule } from "../api";
import { useCommonStrings } from "../lib/strings";
import { Card, Code, DescriptionList } from "../ui";
import { useStrings } from "./strings";
import { Timing } from "./Timing";

export function ScheduleSettings({ title, schedule }: { title: string; schedule: Schedule }) {
  const t = useStrings();
  const common = useCommonStrings();
  const { agent, prompt, flow, input, to, missed, overlap, session, only_if, owner, stored } = schedule;
  return (
    <Card title={title}>
      <DescriptionList
        rows={[
          [t.when, <Timing schedule={schedule} />],
          [common.agent, agent],
          [t.prompt, prompt && <span className="verbatim">{prompt}</span>],
          [common.flow, flow],
          [t.input, input && <Code value={input} />],
          [t.to, to],
          [t.onlyIf, only_if && <code>{only_if.join(" ")}</code>],
          [t.missed, missed && t.misses[missed]],
          [t.overlap, overlap && t.overlaps[overlap]],
          [t.session, !flow && session && t.sessions[session]],
          [t.owner, owner !== "owner" && owner],
          [t.definedIn, !stored && t.inConfig],
        ]}
      />
    </Card>
  );
}
