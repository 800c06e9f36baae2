import { useStatus } from "../api";
import { useParam } from "../lib/router";
import { Card, Code, Tabs } from "../ui";
import { useDefaultTarget } from "../ui/TargetSelect";
import { useStrings } from "./strings";

/** Each platform's required config keys, with the suggested environment variable for each key. */
const credentials = {
  telegram: { token: "TELEGRAM_TOKEN" },
  slack: { bot_token: "SLACK_BOT_TOKEN", app_token: "SLACK_APP_TOKEN" },
  discord: { token: "DISCORD_TOKEN" },
  feishu: { app_id: "FEISHU_APP_ID", app_secret: "FEISHU_APP_SECRET" },
  wecom: { bot_id: "WECOM_BOT_ID", secret: "WECOM_SECRET" },
};
const kinds = Object.keys(credentials) as (keyof typeof credentials)[];

export function SetupGuide() {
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
