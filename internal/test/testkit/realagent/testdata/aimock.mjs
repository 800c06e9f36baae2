// Serves Go's Fixture values with aimock. Arguments: node_modules, the fixtures, the request log.
// It prints its URL once it listens, and ends when its input does.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [modules, fixturesPath, logPath] = process.argv.slice(2);
const { LLMock } = await import(pathToFileURL(join(modules, "@copilotkit/aimock/dist/index.js")));

// Each agent's tool for writing a file, and its argument for the path.
const writeTools = { write: "filePath", write_file: "file_path", Write: "file_path" };

// Each agent's tool for running a command, and its arguments. Codex asks only to leave its sandbox.
const commandTools = {
  bash: (command) => ({ command, description: "Runs a command" }),
  Bash: (command) => ({ command, description: "Runs a command" }),
  run_shell_command: (command) => ({ command, description: "Runs a command" }),
  exec_command: (cmd, inOwnSandbox) =>
    inOwnSandbox ? { cmd } : { cmd, sandbox_permissions: "require_escalated", justification: "Runs a command" },
};

// What each agent puts before the name of one of Errand's tools.
const mcpPrefixes = ["errand_", "mcp_errand_", "mcp__errand__"];

function textOf({ content }) {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}

// aimock's own journal drops bodies over 64 KB, which agents send.
function record(request) {
  const entry = {
    messages: request.messages.map((message) => ({ role: message.role, text: textOf(message) })),
    tools: (request.tools ?? []).map((tool) => tool.function?.name),
  };
  appendFileSync(logPath, JSON.stringify(entry) + "\n");
  return false;
}

function saidEarlier({ messages }, text) {
  const newest = messages.findLastIndex((message) => message.role === "user");
  return messages.slice(0, newest).some((message) => textOf(message).includes(text));
}

function translate(fixture) {
  const match = { userMessage: fixture.Prompt };
  if (fixture.Earlier) {
    match.predicate = (request) => saidEarlier(request, fixture.Earlier);
  }
  const call = (name, input) => ({
    match: { ...match, toolName: name, hasToolResult: false },
    response: { content: fixture.Preamble || undefined, toolCalls: [{ name, arguments: JSON.stringify(input) }] },
  });
  const calls = [
    ...Object.entries(fixture.WritePath ? writeTools : {}).map(([name, pathKey]) =>
      call(name, { [pathKey]: fixture.WritePath, content: fixture.WriteText }),
    ),
    ...Object.entries(fixture.Command ? commandTools : {}).map(([name, input]) =>
      call(name, input(fixture.Command, fixture.InOwnSandbox)),
    ),
    ...(fixture.ReadPath ? [call("Read", { file_path: fixture.ReadPath })] : []),
    ...(fixture.Tool ? mcpPrefixes : []).map((prefix) => call(prefix + fixture.Tool, JSON.parse(fixture.Arguments))),
    ...Object.entries(fixture.Calls ?? {}).map(([name, input]) => call(name, JSON.parse(input))),
  ];
  const answer = {
    match,
    response: fixture.Status
      ? { status: fixture.Status, error: { message: fixture.Answer, type: "invalid_request_error" } }
      : { content: fixture.Answer, reasoning: fixture.Reasoning || undefined },
    latency: fixture.Pause / 1e6,
    truncateAfterChunks: fixture.CutAfter || undefined,
  };
  return [...calls, answer];
}

const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 8 });
mock.addFixture({ match: { predicate: record }, response: { content: "never sent" } });
mock.addFixtures((JSON.parse(readFileSync(fixturesPath, "utf8")) ?? []).flatMap(translate));
console.log(await mock.start());
process.stdin.on("end", () => process.exit()).resume();
