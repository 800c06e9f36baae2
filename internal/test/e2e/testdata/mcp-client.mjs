// Uses Errand's tools through the official client, and prints what it gets.
// Arguments: node_modules, and then "stdio" and the binary, or "http", the URL and the token.
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [modules, kind, target, token] = process.argv.slice(2);
const load = (name) => import(pathToFileURL(join(modules, "@modelcontextprotocol/sdk/dist/esm/client", name)));
const { Client } = await load("index.js");
const { StdioClientTransport } = await load("stdio.js");
const { StreamableHTTPClientTransport } = await load("streamableHttp.js");

const client = new Client({ name: "test", version: "1" });
await client.connect(
  kind === "stdio"
    ? new StdioClientTransport({ command: target, args: ["mcp"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }),
);

const { tools } = await client.listTools();
console.log(tools.map((tool) => tool.name).join(" "));
for (const [name, input] of [
  ["flow_run", { flow: "double", input: '{"n": 21}' }],
  ["tracker_create_issue", { title: "One" }],
  ["flow_run", { flow: 7 }],
]) {
  const result = await client.callTool({ name, arguments: input });
  console.log((result.isError ? "refused: " : "") + result.content[0].text);
}
await client.close();
