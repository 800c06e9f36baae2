// Drives `errand acp` with the official ACP client. Arguments: node_modules, the binary, the address of a chat.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";

const [modules, binary, chat] = process.argv.slice(2);
const acp = await import(pathToFileURL(createRequire(`${modules}/`).resolve("@agentclientprotocol/sdk")));
const errand = spawn(binary, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const folder = { cwd: "/editor", mcpServers: [] };
// The client reports a message that does not fit the protocol's schema only on the console.
console.error = (...details) => assert.fail(JSON.stringify(details));

let updates = [], onUpdate, onPermission;
const ofKind = (kind) => updates.filter((update) => update.sessionUpdate === kind);
const textOf = (kind) => ofKind(kind).map(({ content }) => content.text).join("");
const editor = acp
  .client({ name: "editor" })
  .onNotification(acp.methods.client.session.update, ({ params }) => {
    updates.push(params.update);
    onUpdate?.(params.update);
  })
  .onRequest(acp.methods.client.session.requestPermission, ({ params }) => ({ outcome: { outcome: "selected", optionId: onPermission(params).optionId } }));

await editor.connectWith(acp.ndJsonStream(Writable.toWeb(errand.stdin), Readable.toWeb(errand.stdout)), async (agent) => {
  const { initialize, session } = acp.methods.agent;
  const { agentCapabilities } = await agent.request(initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
  assert.ok(agentCapabilities.loadSession && agentCapabilities.sessionCapabilities.list);

  let { sessionId, configOptions } = await agent.request(session.new, folder);
  assert.deepEqual([configOptions[0].currentValue, configOptions[0].options.length], ["coder", 2]);
  async function say(text, ...more) {
    updates = [];
    const { stopReason } = await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }, ...more] });
    return stopReason === "end_turn" ? textOf("agent_message_chunk") : stopReason;
  }

  assert.equal(await say('@@think hmm @@plan look @@tool grep hits @@fail fetch gone @@say "It is " done.'), "It is done.");
  assert.equal(textOf("agent_thought_chunk"), "hmm");
  assert.equal(ofKind("plan")[0].entries[0].content, "look");
  assert.deepEqual(ofKind("tool_call").map(({ title }) => title), ["grep", "fetch"]);
  assert.deepEqual(ofKind("tool_call_update").map(({ status }) => status), ["completed", "failed"]);
  assert.match(ofKind("tool_call_update")[0].content[0].content.text, /hits/);

  for (const kind of ["allow_once", "reject_once"]) {
    onPermission = ({ toolCall, options }) => {
      assert.deepEqual([toolCall.kind, /rm x/.test(JSON.stringify(toolCall))], ["execute", true]);
      return options.find((option) => option.kind === kind);
    };
    assert.equal(await say('@@ask execute "command=rm x"'), kind);
  }

  assert.match(await say(`@@mcp ask ${JSON.stringify('{"question": "Which city?"}')}`), /Which city\?/);
  assert.match(await say("/status"), /coder/);
  assert.ok(ofKind("available_commands_update")[0].availableCommands.some(({ name }) => name === "new"));
  assert.match(await say("Oslo"), /Oslo/);

  writeFileSync("notes.txt", "linked");
  const link = { type: "resource_link", name: "notes.txt", uri: pathToFileURL("notes.txt").href };
  const selection = { type: "resource", resource: { uri: "file:///editor/a.go", text: "selected code" } };
  assert.match(await say("read ", link, selection), /selected code[^]*files.*notes\.txt/);

  await assert.rejects(say("@@error broke"), /broke/);
  onUpdate = ({ content }) => content?.text === "started" && agent.notify(session.cancel, { sessionId });
  assert.equal(await say("@@say started @@hang"), "cancelled");
  assert.equal(await say("@@say again"), "again");

  ({ configOptions } = await agent.request(session.setConfigOption, { sessionId, configId: "agent", value: "bot" }));
  assert.equal(configOptions[0].currentValue, "bot");
  await say("/project shop");
  await say("seq 2 >a.txt");
  await say("seq 3 >a.txt");
  assert.deepEqual(ofKind("tool_call")[0].content, [{ type: "diff", path: "/editor/a.txt", oldText: "1\n2\n", newText: "1\n2\n3\n" }]);

  const { sessions } = await agent.request(session.list, { cwd: folder.cwd });
  assert.deepEqual(sessions.map((listed) => listed.sessionId), [sessionId, chat]);
  [sessionId, updates] = [chat, []];
  await agent.request(session.load, { sessionId, ...folder });
  assert.deepEqual([textOf("user_message_chunk"), ofKind("tool_call")[0].title], ["@@tool grep hits @@say from-chat", "grep"]);
  assert.equal(textOf("agent_message_chunk"), "from-chat");
  assert.match(await say("@@recall"), /from-chat/);
});
errand.stdin.end();
