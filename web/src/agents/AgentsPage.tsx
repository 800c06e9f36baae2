import { useStatus } from "../api";
import { AddEntryButton, EditEntryButton, useEntries } from "../setup";
import { Card, ErrorNotice, Page } from "../ui";
import { AgentList } from "./AgentList";
import { CheckButtons, Findings } from "./Health";
import { useStrings } from "./strings";
import { useCheckup } from "./useCheckup";

export function AgentsPage() {
  const t = useStrings();
  return (
    <Page title={t.agents} actions={<><CheckButtons of="agent" /><AddEntryButton section="agents" /></>}>
      <ErrorNotice error={useCheckup().error} />
      <div className="card"><AgentList /></div>
      <DisabledAgents />
      <Card title={t.installation}>
        <Findings showPart filter={({ part }) => !/^(agent|channel) /.test(part)} />
      </Card>
    </Page>
  );
}

/** Lists the agents that are in the config, but not in use. */
function DisabledAgents() {
  const t = useStrings();
  const inUse = useStatus().data?.agents;
  const disabled = useEntries("agents").data?.filter(({ name, values }) => values.enabled && inUse?.every((agent) => agent.name !== name)) ?? [];
  return disabled.length > 0 && (
    <Card flush title={t.disabled}>
      <ul className="list">
        {disabled.map(({ name }) => <li key={name} className="row"><strong className="grow">{name}</strong><EditEntryButton section="agents" name={name} /></li>)}
      </ul>
    </Card>
  );
}
