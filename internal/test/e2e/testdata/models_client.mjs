// Uses Errand through the official openai client. Arguments: node_modules, Errand's URL, its token.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const [modules, url, apiKey] = process.argv.slice(2);
const { default: OpenAI } = await import(pathToFileURL(`${modules}/openai/index.mjs`));
const client = new OpenAI({ baseURL: `${url}/v1`, apiKey });
const model = "bot";
const ask = (content, more) => ({ model, messages: [{ role: "user", content }], ...more });
const narrated = '@@say "Let me look." @@tool grep hits @@say "It is " done. @@usage 7 3';

const ids = [];
for await (const { id } of client.models.list()) ids.push(id);
assert.deepEqual(ids, ["bot", "echo", "double"]);
assert.equal((await client.models.retrieve("double")).owned_by, "flow");

const completion = await client.chat.completions.create(ask(narrated, { temperature: 0.2, max_tokens: 1 }));
assert.equal(completion.choices[0].message.content, "It is done.");
assert.deepEqual(completion.usage, { prompt_tokens: 7, completion_tokens: 3, total_tokens: 10 });
assert.equal(completion.id, `chatcmpl-${completion._request_id}`);

const streamed = await client.chat.completions.stream(ask(narrated, { stream_options: { include_usage: true } })).finalChatCompletion();
assert.equal(streamed.choices[0].message.content, "Let me look.\n\nIt is done.");
assert.equal(streamed.choices[0].finish_reason, "stop");
assert.equal(streamed.usage.total_tokens, 10);

const schema = { type: "object", required: ["twice"], properties: { twice: { type: "integer" } } };
const parsed = await client.chat.completions.parse(
  ask('{"n": 21}', { model: "double", response_format: { type: "json_schema", json_schema: { name: "result", schema } } }),
);
assert.deepEqual(parsed.choices[0].message.parsed, { twice: 42 });

const stream = client.responses.stream({ model, input: narrated });
const messages = [];
stream.on("response.output_item.done", ({ item }) => messages.push([item.phase, item.content[0].text]));
const first = await stream.finalResponse();
assert.deepEqual(messages, [["commentary", "Let me look.\n\n"], ["final_answer", "It is done."]]);
assert.equal(first.output_text, "It is done.");
assert.equal(first.usage.input_tokens, 7);
const second = await client.responses.create({ model, input: "@@recall", previous_response_id: first.id });
assert.equal(second.output_text.trim(), narrated);

const png = "data:image/png;base64,iVBORw0KGgoAAAAN";
const seen = await client.responses.create({
  model,
  input: [{ role: "user", content: [{ type: "input_text", text: "see" }, { type: "input_image", image_url: png, detail: "auto" }] }],
});
assert.match(seen.output_text, /image\/png of 12 bytes/);

const broke = "@@error broke";
await assert.rejects(client.chat.completions.create(ask(broke)), { status: 424, code: "run_failed", message: /broke/ });
await assert.rejects(client.chat.completions.stream(ask(broke)).finalChatCompletion(), /broke/);
await assert.rejects(client.responses.stream({ model, input: broke }).finalResponse(), /broke/);
await assert.rejects(client.chat.completions.create(ask("hi", { model: "gpt-5" })), { status: 404, code: "model_not_found" });
await assert.rejects(client.chat.completions.create(ask("hi", { n: 2 })), { status: 400, param: "n" });
await assert.rejects(client.withOptions({ apiKey: "wrong" }).models.list(), OpenAI.AuthenticationError);

for await (const chunk of await client.chat.completions.create(ask("@@say begun @@hang", { stream: true }))) {
  if (chunk.choices[0].delta.content === "begun") break;
}
