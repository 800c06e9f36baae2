import { CheckButtons } from "../agents/Health";
import { api, useStatus } from "../api";
import { PairingRequest } from "../inbox/PairingRequest";
import { useInbox } from "../inbox/useInbox";
import { AddEntryButton } from "../setup";
import { Card, EmptyState, Page, QueryView, RemoveButton, Time } from "../ui";
import { Bindings } from "./Bindings";
import { ChannelList } from "./ChannelList";
import { useStrings } from "./strings";

export function ChannelsPage() {
  const t = useStrings();
  const status = useStatus();
  return (
    <Page title={t.channels} actions={<>{!!status.data?.channels.length && <CheckButtons of="channel" />}<AddEntryButton section="channels" /></>}>
      <QueryView query={status}>
        {({ channels }) =>
          channels.length === 0 ? (
            <EmptyState icon="channel" title={t.none}>{t.noneHint}</EmptyState>
          ) : (
            <>
              <div className="card"><ChannelList channels={channels} /></div>
              <div className="halves">
                <Pairings />
                <Bindings channels={channels.map(({ name }) => name)} />
              </div>
            </>
          )
        }
      </QueryView>
    </Page>
  );
}

function Pairings() {
  const t = useStrings();
  const { pairings } = useInbox();
  return (
    <Card flush title={t.pairings}>
      <QueryView query={pairings} empty={<p className="blank">{t.noPairings}</p>}>
        {(items) => (
          <ul className="list">
            {items.map((pairing) => {
              const { channel, sender, approved, approved_by = "" } = pairing;
              const who = `${channel}/${sender}`;
              if (!approved) return <PairingRequest key={who} pairing={pairing} />;
              return (
                <li key={who} className="row">
                  <div className="grow">
                    <strong>{who}</strong>
                    <p className="minor">{t.approvedBy(approved_by)} · <Time at={approved} /></p>
                  </div>
                  <RemoveButton label={t.revoke(who)} onRemove={() => api.delete("/api/pairings/{channel}/{id}", { path: { channel, id: sender } }).then(pairings.reload)}>
                    {t.revokeHint}
                  </RemoveButton>
                </li>
              );
            })}
          </ul>
        )}
      </QueryView>
    </Card>
  );
}
