// An agent on the official A2A SDK. It prints its URL, and then each prompt. Argument: node_modules.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout } from "node:timers/promises";

const require = createRequire(`${process.argv[2]}/`);
const express = require("express");
const { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } = require("@a2a-js/sdk");
const { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } = require("@a2a-js/sdk/server");
const { UserBuilder, agentCardHandler, jsonRpcHandler } = require("@a2a-js/sdk/server/express");

const turns = new Map(); // by context
const waiting = new Map(); // the context of each task that waits

function setStatus(bus, ids, state, text) {
  const message = text && { ...ids, messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text }] };
  bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status: { state: `TASK_STATE_${state}`, message } })));
}

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const ids = { taskId, contextId };
    const say = (part, append) =>
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, append, artifact: { artifactId: "a", parts: [part] } })));
    const [{ content }, file] = userMessage.parts;
    console.log(`got ${content.value}`);
    bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })));
    if (content.value === "ask") return setStatus(bus, ids, "INPUT_REQUIRED", "Where to?");
    setStatus(bus, ids, "WORKING", "thinking");
    if (task) {
      say({ text: `To ${content.value}.` });
    } else if (content.value === "count") {
      turns.set(contextId, (turns.get(contextId) ?? 0) + 1);
      say({ text: `turn ${turns.get(contextId)}` });
    } else if (content.value === "upper") {
      say({ raw: btoa(`${file?.filename}: ${new TextDecoder().decode(file?.content.value).toUpperCase()}`), filename: "out.txt" });
    } else {
      waiting.set(taskId, contextId);
      say({ text: "before " });
      while (waiting.has(taskId) && !existsSync("go-on")) await setTimeout(20);
      if (!waiting.delete(taskId)) return;
      say({ text: "after" }, true);
    }
    setStatus(bus, ids, "COMPLETED");
  },
  async cancelTask(taskId, bus) {
    setStatus(bus, { taskId, contextId: waiting.get(taskId) }, "CANCELED");
    waiting.delete(taskId);
    console.log("cancelled");
  },
};

class ForgetfulStore extends InMemoryTaskStore {
  async load(...args) {
    return existsSync("forget") ? undefined : super.load(...args);
  }
}

const app = express();
const server = app.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const card = AgentCard.fromJSON({
    name: "Planner",
    capabilities: { streaming: true },
    supportedInterfaces: [{ url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  });
  const requestHandler = new DefaultRequestHandler(card, new ForgetfulStore(), executor);
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use((request, response, next) => (request.get("Authorization") === "Bearer the-agents-key" ? next() : response.sendStatus(401)));
  app.use("/rpc", jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  console.log(url);
});
