import { CheckButtons } from "../agents/Health";
import { api, useStatus } from "../api";
import { PairingRequest } from "../inbox/PairingRequest";
import { useInbox } from "../inbox/useInbox";
import { useParam } from "../lib/router";
import { Card, Code, EmptyState, Page, QueryView, RemoveButton, Tabs, Time } from "../ui";
import { useDefaultTarget } from "../ui/TargetSelect";
import { Bindings } from "./Bindings";
import { ChannelList } from "./ChannelList";
import { useStrings } from "./strings";

export function ChannelsPage() {
  const t = useStrings();
  const status = useStatus();
  return (
    <Page title={t.channels} actions={!!status.data?.channels.length && <CheckButtons of="channel" />}>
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
      <SetupGuide />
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

/** Each platform's required config keys, with the suggested environment variable for each key. */
const credentials = {
  telegram: { token: "TELEGRAM_TOKEN" },
  slack: { bot_token: "SLACK_BOT_TOKEN", app_token: "SLACK_APP_TOKEN" },
  discord: { token: "DISCORD_TOKEN" },
  feishu: { app_id: "FEISHU_APP_ID", app_secret: "FEISHU_APP_SECRET" },
  wecom: { bot_id: "WECOM_BOT_ID", secret: "WECOM_SECRET" },
  dingtalk: { client_id: "DINGTALK_CLIENT_ID", client_secret: "DINGTALK_CLIENT_SECRET" },
};
const kinds = Object.keys(credentials) as (keyof typeof credentials)[];

function SetupGuide() {
  const t = useStrings();
  const [platformParam, setKind] = useParam("platform");
  const kind = kinds.find((known) => known === platformParam) ?? "telegram";
  const keys = Object.entries(credentials[kind]);
  const { agent } = useDefaultTarget();
  const entry = ["channels:", `  ${kind}:`, `    kind: ${kind}`, ...keys.map(([key, variable]) => `    ${key}: \${${variable}}`), `    agent: ${agent}`];
  const configured = useStatus().data?.config;
  return (
    <Card title={t.add} actions={<Tabs label={t.platform} value={kind} onChange={setKind} tabs={kinds.map((value) => ({ value, label: t.platforms[value] }))} />}>
      <ol className="numbered">
        <li><p>{t.makeBot(t.platforms[kind], `docs/guides/${kind}.md`)}</p><Code value={keys.map(([, variable]) => `${variable}=…`).join("\n")} /></li>
        <li><p>{configured ? t.addEntry : t.addFirstEntry}</p><Code value={entry.join("\n")} /></li>
        <li><p>{t.writeToIt}</p></li>
      </ol>
    </Card>
  );
}
