// Listens with DingTalk's SDK. It answers each message through its session webhook, acknowledges it, and ends after
// a click. The arguments are a node_modules folder, a URL, a client id and its secret.
import { createRequire } from "node:module";

const [modules, url, clientId, clientSecret] = process.argv.slice(2);
if (!url?.startsWith("http://127.0.0.1:")) throw new Error("the URL must be on loopback");
const require = createRequire(`${modules}/`);

// The SDK has no setting for the gateway's host.
const axios = createRequire(require.resolve("dingtalk-stream"))("axios");
axios.interceptors.request.use((request) => ({ ...request, url: url + new URL(request.url).pathname }));

const { DWClient, TOPIC_CARD, TOPIC_ROBOT } = require("dingtalk-stream");
const client = new DWClient({ clientId, clientSecret, autoReconnect: false });
let webhook;

async function answer(push, text) {
  client.socketCallBackResponse(push.headers.messageId, null);
  const body = JSON.stringify({ msgtype: "markdown", markdown: { title: text, text } });
  const response = await fetch(webhook, { method: "POST", headers: { "Content-Type": "application/json" }, body });
  const { errcode } = await response.json();
  if (errcode !== 0) throw new Error(`the webhook answered ${errcode}`);
}

client.registerCallbackListener(TOPIC_ROBOT, async (push) => {
  const message = JSON.parse(push.data);
  webhook = message.sessionWebhook;
  await answer(push, `${message.senderNick} said ${message.text.content}`);
});
client.registerCallbackListener(TOPIC_CARD, async (push) => {
  const click = JSON.parse(push.data);
  await answer(push, `${click.userId} chose ${JSON.parse(click.content).cardPrivateData.actionIds}`);
  client.disconnect();
});
await client.connect();
