// A fake ACP agent. It performs the script from script.json whose key occurs in the prompt.
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { ScriptAction } from "./agents.ts";

interface Message {
  id?: number | string;
  method?: string;
  params: { sessionId: string; prompt: { text?: string }[] };
  result: { outcome: { optionId?: string }; content?: object };
}

const send = (message: object) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const pendingRequests = new Map<Message["id"], (answer: Message) => void>();
const cancelled = new Set<string>();
let serial = 0;

function request(method: string, params: object): Promise<Message> {
  const id = `question-${++serial}`;
  send({ id, method, params });
  return new Promise((resolve) => pendingRequests.set(id, resolve));
}

async function permitted(sessionId: string, toolCall: object): Promise<boolean> {
  const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }, { optionId: "no", name: "No", kind: "reject_once" }];
  return (await request("session/request_permission", { sessionId, toolCall, options })).result.outcome.optionId === "yes";
}

async function perform(sessionId: string, action: ScriptAction): Promise<void> {
  const update = (sessionUpdate: string, rest: object) => send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...rest } } });
  const content = (text: string) => ({ content: { type: "text", text } });
  if ("say" in action) update("agent_message_chunk", content(action.say));
  if ("offer" in action) update("available_commands_update", { availableCommands: [{ name: action.offer, description: "One of the agent's own" }] });
  if ("later" in action) setTimeout(() => update("agent_message_chunk", content(action.later)), 100);
  if ("think" in action) update("agent_thought_chunk", content(action.think));
  if ("until" in action) while (!existsSync(action.until) && !cancelled.has(sessionId)) await sleep(10);
  if ("edit" in action) await permitted(sessionId, { toolCallId: `call-${++serial}`, kind: "edit", content: [{ type: "diff", path: action.edit, oldText: action.before, newText: action.after }] });
  if ("ask" in action) {
    const options = action.choices.map((choice) => ({ const: choice, description: `Uses ${choice}` }));
    const properties = { it: action.multiple ? { type: "array", items: { anyOf: options } } : { type: "string", oneOf: options }, it_custom: { type: "string" } };
    const { result } = await request("elicitation/create", { sessionId, mode: "form", message: action.ask, requestedSchema: { type: "object", properties } });
    update("agent_message_chunk", content(`Got \`${JSON.stringify(result.content ?? null)}\`. `));
  }
  if ("tool" in action) {
    const toolCallId = `call-${++serial}`;
    const call = { toolCallId, title: action.tool, kind: action.command ? "execute" : "read", rawInput: action.command && { command: action.command } };
    update("tool_call", call);
    const allowed = !action.command || (await permitted(sessionId, call));
    if (action.durationMs) await sleep(action.durationMs);
    update("tool_call_update", { toolCallId, status: allowed ? "completed" : "failed", content: [{ type: "content", ...content(allowed ? action.result : "denied") }] });
  }
}

async function turn({ sessionId, prompt }: Message["params"]) {
  const scripts = JSON.parse(readFileSync("script.json", "utf8")) as Record<string, ScriptAction[]>;
  const text = prompt.map((part) => part.text).join("\n");
  cancelled.delete(sessionId);
  for (const action of Object.entries(scripts).find(([key]) => text.includes(key))?.[1] ?? []) {
    await perform(sessionId, action);
    if (cancelled.has(sessionId)) return { stopReason: "cancelled" };
  }
  return { stopReason: "end_turn", usage: { inputTokens: 1200, outputTokens: 340, totalTokens: 1540 } };
}

for await (const line of createInterface(process.stdin)) {
  const message = JSON.parse(line) as Message;
  const { id, method, params } = message;
  if (method === undefined) pendingRequests.get(id)?.(message);
  else if (method === "initialize") send({ id, result: { protocolVersion: 1, agentCapabilities: {} } });
  else if (method === "session/new") send({ id, result: { sessionId: `session-${++serial}` } });
  else if (method === "session/prompt") void turn(params).then((result) => send({ id, result }));
  else if (method === "session/cancel") cancelled.add(params.sessionId);
  else if (id !== undefined) send({ id, error: { code: -32601, message: "no such method" } });
}
process.exit();
