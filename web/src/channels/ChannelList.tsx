import type { Status } from "../api";
import { Findings } from "../agents/Health";
import { Badge, Icon, Time } from "../ui";
import { useStrings } from "./strings";

export function ChannelList({ channels }: Pick<Status, "channels">) {
  const t = useStrings();
  return (
    <ul className="list">
      {channels.map(({ name, kind, connected, since, problem }) => (
        <li key={name} className="resource">
          <div className="row">
            <span className="resource-icon"><Icon name="channel" /></span>
            <span className="grow"><strong>{name}</strong> <span className="minor">{kind}{Date.parse(since) > 0 && <> · <Time at={since} /></>}</span></span>
            {connected ? <Badge tone="ok" icon="succeeded">{t.connected}</Badge> : <Badge tone="danger" icon="alert">{t.down}</Badge>}
          </div>
          {problem ? <p className="resource-problem verbatim">{problem}</p> : <Findings filter={({ part, ok }) => part === `channel ${name}` && !ok} />}
        </li>
      ))}
    </ul>
  );
}
