import { useCan, useStatus } from "../api";
import { EditEntryButton } from "../setup";
import { Icon, LinkButton, QueryView } from "../ui";
import { Findings, HealthBadge } from "./Health";
import { useStrings } from "./strings";

/** Lists the agents, and for an owner their health. With `problemsOnly`, the checks that passed are hidden. */
export function AgentList({ problemsOnly }: { problemsOnly?: boolean }) {
  const t = useStrings();
  const isOwner = useCan("administer");
  return (
    <QueryView query={useStatus()}>
      {({ agents }) => (
        <ul className="list">
          {agents.map(({ name, kind, busy, waiting }) => (
            <li key={name} className="resource">
              <div className="row">
                <span className="resource-icon"><Icon name="agent" /></span>
                <span className="grow"><strong>{name}</strong> <span className="minor">{[kind !== name && kind, busy + waiting > 0 && t.load(busy, waiting)].filter(Boolean).join(" · ")}</span></span>
                {isOwner && <HealthBadge part={`agent ${name}`} />}
                <LinkButton small to={`/chat?agent=${encodeURIComponent(name)}`} aria-label={t.chatWith(name)}>{t.chat}</LinkButton>
                {isOwner && kind !== "echo" && <EditEntryButton section="agents" name={name} />}
              </div>
              {isOwner && <Findings filter={({ part, ok }) => part === `agent ${name}` && !(problemsOnly && ok)} />}
            </li>
          ))}
        </ul>
      )}
    </QueryView>
  );
}
