import type { Status } from "../api";
import { Findings } from "../agents/Health";
import { useCheckup } from "../agents/useCheckup";
import { EditEntryButton } from "../setup";
import { Badge, Icon, Time } from "../ui";
import { useStrings } from "./strings";

export function ChannelList({ channels }: Pick<Status, "channels">) {
  const t = useStrings();
  const { pending } = useCheckup();
  return (
    <ul className="list">
      {channels.map(({ name, kind, connected, since, problem }) => (
        <li key={name} className="resource">
          <div className="row">
            <span className="resource-icon"><Icon name="channel" /></span>
            <span className="grow"><strong>{name}</strong> <span className="minor">{kind !== name && kind}{Date.parse(since) > 0 && <> · <Time at={since} /></>}</span></span>
            {connected ? <Badge tone="ok" icon="succeeded">{t.connected}</Badge> : problem ? <Badge tone="danger" icon="alert">{t.down}</Badge> : <Badge icon="running">{t.connecting}</Badge>}
            <EditEntryButton section="channels" name={name} />
          </div>
          {problem ? <p className="resource-problem verbatim">{problem}</p> : !pending && <Findings filter={({ part, ok }) => part === `channel ${name}` && !ok} />}
        </li>
      ))}
    </ul>
  );
}
