import { useStatus } from "../api";
import { Card, Code, ErrorNotice, Page } from "../ui";
import { AgentList } from "./AgentList";
import { CheckButtons, Findings } from "./Health";
import { useStrings } from "./strings";
import { useCheckup } from "./useCheckup";

const example = `agents:
  coder: {preset: opencode, effects: [read, write]}
  script: {kind: command, command: [./answer.sh]}
  local:
    kind: openai
    url: http://127.0.0.1:11434/v1
    model: qwen3`;

export function AgentsPage() {
  const t = useStrings();
  const status = useStatus().data;
  return (
    <Page title={t.agents} actions={<CheckButtons of="agent" />}>
      <ErrorNotice error={useCheckup().error} />
      <div className="card"><AgentList /></div>
      <div className="halves">
        <Card title={t.add}>
          <p className="muted">{t.addHint}</p>
          {status && !status.config && <p>{t.noConfig}</p>}
          <Code value={example} />
        </Card>
        <Card title={t.installation}>
          <Findings showPart filter={({ part }) => !/^(agent|channel) /.test(part)} />
        </Card>
      </div>
    </Page>
  );
}
