// Uses Errand through the official A2A client. Arguments: node_modules, Errand's URL, its token. It ends by printing
// the id of a task during which Errand must be killed. With that id as a fourth argument, it finishes the task.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const [modules, url, token, killedTask] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { ListTasksRequest, SendMessageRequest, TaskState } = require("@a2a-js/sdk");
const { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } = require("@a2a-js/sdk/client");

const fetchImpl = (address, init) => fetch(address, { ...init, headers: { ...init?.headers, Authorization: `Bearer ${token}` } });
const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })], cardResolver: new DefaultAgentCardResolver({ fetchImpl }) });
const connect = (name) => factory.createFromUrl(`${url}/a2a/${name}/`);
const request = (parts, fields, configuration) =>
  SendMessageRequest.fromJSON({ message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts, ...fields }, configuration });
const say = (text, ...more) => request([{ text }], ...more);
const answerOf = (task) => task.artifacts[0].parts[0].content.value;
const stateOf = ({ status }) => TaskState[status.state].replace("TASK_STATE_", "");

async function useAgent() {
  const bot = await connect("bot");
  let text = "", first, last;
  for await (const { payload } of bot.sendMessageStream(say('@@say "Let me look." @@tool grep hits @@say "It is " done.'))) {
    first ??= payload.value;
    last = payload.value;
    if (last.artifacts?.length) text = answerOf(last);
    if (last.artifact) text = (last.append ? text : "") + last.artifact.parts[0].content.value;
  }
  assert.deepEqual([text, stateOf(last)], ["It is done.", "COMPLETED"]);
  const { id, contextId } = first;
  assert.equal(answerOf(await bot.getTask({ id })), "It is done.");
  assert.match(answerOf(await bot.sendMessage(say("@@recall", { contextId }))), /Let me look/);
  assert.equal((await bot.listTasks(ListTasksRequest.fromJSON({ contextId }))).tasks.length, 2);
  assert.match(answerOf(await bot.sendMessage(request([{ text: "read" }, { raw: btoa("a,b"), filename: "in.csv" }]))), /in\.csv/);

  const failed = await bot.sendMessage(say("@@error broke"));
  assert.equal(stateOf(failed), "FAILED");
  assert.match(failed.status.message.parts[0].content.value, /broke/);

  const asking = await bot.sendMessage(say("@@ask execute command=ls"));
  assert.equal(stateOf(asking), "INPUT_REQUIRED");
  await assert.rejects(bot.sendMessage(say("maybe", { taskId: asking.id })), /allow or deny/);
  assert.equal(answerOf(await bot.sendMessage(say("allow", { taskId: asking.id }))), "allow_once");

  const unwanted = await bot.sendMessage(say("@@ask execute command=ls", {}, { returnImmediately: true }));
  assert.equal(stateOf(await bot.cancelTask({ id: unwanted.id })), "CANCELED");
  await assert.rejects(bot.getTask({ id: "none" }), { name: /TaskNotFound/ });
}

async function useFlow() {
  const double = await connect("double");
  const card = await double.getAgentCard();
  assert.match(card.skills[0].description, /"required":\["n"\]/);
  assert.equal(card.securitySchemes.token.scheme.value.scheme, "Bearer");
  assert.deepEqual(answerOf(await double.sendMessage(request([{ data: { n: 21 } }]))), { twice: 42 });
  await assert.rejects(double.sendMessage(say("twenty")), /one JSON object/);
}

const gate = await connect("gate");
if (killedTask) {
  let last;
  for await (const { payload } of gate.resubscribeTask({ id: killedTask })) {
    last = payload.value;
    writeFileSync("go-on", "");
  }
  assert.equal(stateOf(last), "INPUT_REQUIRED");
  assert.equal(answerOf(await gate.sendMessage(say("Ann", { taskId: killedTask }))), "Ann");
} else {
  await useAgent();
  await useFlow();
  assert.equal((await gate.getAgentCard()).description, "Asks first.");
  await assert.rejects(async () => {
    for await (const { payload } of gate.sendMessageStream(say("go"))) {
      if (payload.$case === "task") console.log(`kill ${payload.value.id}`);
    }
  });
}
