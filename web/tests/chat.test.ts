import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { withCoder } from "./harness/agents.ts";
import { FakeChat } from "./harness/fake-chat.ts";
import { checkAccessibility, open, testInBothBrowsers } from "./harness/index.ts";
import { list, type Run } from "./harness/runs.ts";

async function say(page: Page, text: string) {
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill(text);
  await box.press("Enter");
  await page.waitForFunction(() => document.querySelector("textarea")?.value === "");
}

testInBothBrowsers("a chat streams, shows tools, asks inline and stops", async (t) => {
  const { page, server } = await open(t, withCoder({
    deploy: [{ say: "Let me run **the tests**" }, { until: "go" }, { tool: "Run the tests", command: "make test", result: "42 passed" }, { say: "All is *deployed*." }],
    forever: [{ say: "Still going" }, { until: "never" }],
  }));
  await page.getByRole("link", { name: "Chat with coder" }).click();
  await say(page, "deploy it");
  const log = page.getByRole("log");
  await log.locator("strong", { hasText: "the tests" }).waitFor();
  await server.write("agent/go", "");
  const question = log.getByRole("group", { name: "Permission" });
  await question.getByText("make test").waitFor();
  await checkAccessibility(page);
  await question.getByRole("button", { name: "Allow", exact: true }).click();

  // The answer is the run's output, without the announcement of the tool.
  await log.getByRole("button", { name: "Show the work" }).waitFor();
  assert.equal(await log.locator(".markdown").innerText(), "All is deployed.");

  await say(page, "go on forever");
  await log.getByText("Still going").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await log.getByText("Cancelled", { exact: true }).waitFor();

  await page.reload();
  await page.getByRole("navigation", { name: "Conversations" }).getByText("go on forever").waitFor();
  await log.getByRole("button", { name: "Show the work" }).first().click();
  await log.locator("summary", { hasText: "Tool Run the tests" }).click();
  await log.getByText("42 passed").waitFor();
});

test("an edit is a diff, a denial has a reason, and a question has its choices", async (t) => {
  const choices = ["Postgres", "SQLite"];
  const one = { ask: "Which database?", choices };
  const { page } = await open(t, {
    ...withCoder({
      "keep the word": [{ say: "I kept it." }],
      change: [{ say: "This drops a word." }, { edit: "a.txt", before: "one\ntwo\n", after: "one\n2\u202e\n" }],
      store: [one, { ask: "Which to test?", choices, multiple: true }, { ...one, ask: "And in production?" }, { ...one, ask: "And at home?" }],
    }),
    browser: { viewport: { width: 360, height: 740 } },
  });
  await page.goto(new URL("/chat/phone?agent=coder", page.url()).href);
  const log = page.getByRole("log");
  await say(page, "change it");
  const request = log.getByRole("group", { name: "Permission" });
  await request.locator("ins", { hasText: String.raw`+2\u202e` }).waitFor();
  await request.locator("del", { hasText: "-two" }).waitFor();
  await checkAccessibility(page);
  await request.getByLabel("Why not?").fill("keep the word");
  assert(await request.getByRole("button", { name: "Allow", exact: true }).isDisabled());
  await request.getByRole("button", { name: "Deny" }).click();
  await log.getByRole("button", { name: "Show the work" }).waitFor();
  assert.equal(await log.locator(".markdown").innerText(), "This drops a word.\n\nI kept it.");

  await say(page, "store it");
  const question = (text: string) => log.getByRole("group", { name: "Question" }).filter({ hasText: text });
  await question("Which database?").getByText("Uses SQLite").waitFor();
  await checkAccessibility(page);
  await question("Which database?").getByRole("button", { name: "SQLite" }).click();
  for (const choice of choices) await question("Which to test?").getByLabel(choice).check();
  await question("Which to test?").getByRole("button", { name: "Answer" }).click();
  await question("production").getByLabel("Your answer").fill("MySQL");
  await question("production").getByRole("button", { name: "Answer" }).click();
  await question("home").getByRole("button", { name: "Skip" }).click();
  await log.getByText(`Got {"it":"SQLite"}. Got {"it":["Postgres","SQLite"]}. Got {"it_custom":"MySQL"}. Got null.`).waitFor();
});

test("Stop cancels the turn, and not a flow that was started in the chat", async (t) => {
  const { page, server } = await open(t, withCoder({ forever: [{ say: "Still going" }, { until: "never" }] }));
  await server.call("POST", "/api/flows", { file: "pay.yaml", source: "inputs: {type: object, properties: {text: {type: string}}}\nsteps: [{id: boss, approve: Pay it?}]\noutput: Paid" });
  await page.getByRole("link", { name: "Chat with coder" }).click();
  const log = page.getByRole("log");
  const stop = page.getByRole("button", { name: "Stop" });
  await say(page, "/run pay");
  await log.getByText("Pay it?").waitFor();
  await say(page, "go on forever");
  await log.getByText("Still going").waitFor();
  await stop.click();
  await stop.waitFor({ state: "detached" });
  assert.deepEqual((await list<Run>(server, "/api/runs")).map((run) => run.status), ["cancelled", "waiting"]);

  // A flow that answers the conversation's messages is the turn.
  await say(page, "/agent pay");
  await say(page, "the invoice");
  await stop.click();
  await stop.waitFor({ state: "detached" });
  assert.deepEqual((await list<Run>(server, "/api/runs")).map((run) => run.status), ["cancelled", "cancelled", "waiting"]);
});

test("a chat offers the agent's commands, and shows what it says after its turn", async (t) => {
  const { page } = await open(t, withCoder({ build: [{ offer: "code-review" }, { say: "Started." }, { later: "The build passed." }], review: [] }));
  await page.getByRole("link", { name: "Chat with coder" }).click();
  await say(page, "build it");
  const log = page.getByRole("log");
  await log.getByText("The build passed.").waitFor();

  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill("/code-");
  await page.getByRole("option", { name: "/code-review" }).click();
  await box.press("Enter");
  await log.getByText("Done.").waitFor();
});

test("a conversation from a chat goes on in the page", async (t) => {
  const chat = await FakeChat.start();
  const { page, server } = await open(t, { config: chat.config() });
  await chat.say(server, "ann", "from the phone");
  await page.getByRole("link", { name: "Chat", exact: true }).click();
  await page.getByRole("link", { name: /from the phone.*team\/ann/ }).click();
  await page.reload();
  await say(page, "/sessions");
  const log = page.getByRole("log");
  await log.getByRole("listitem").getByText("from the phone").waitFor();
  await chat.say(server, "ann", "again from the phone");
  await log.locator(".prompt").getByText("again from the phone").waitFor();
});

test("a chat takes files and commands, and keeps a message that was not sent", async (t) => {
  // The prompt ends with the paths of its files.
  const { page, server, expectError } = await open(t, { config: `agents:\n  reader: {kind: command, dir: agent, command: [sh, -c, "cat $(grep -o '/[^ ]*notes.txt')"]}\n  silent: {kind: command, dir: agent, command: [echo]}\n` });
  await server.call("POST", "/api/flows", { file: "greet.yaml", source: "steps: [{id: who, ask: Who is there?}]\noutput: Hello, {{ steps.who.output }}" });
  await page.getByRole("link", { name: "Chat", exact: true }).click();
  const log = page.getByRole("log");
  const box = page.getByRole("textbox", { name: "Message" });
  await page.locator("input[type=file]").setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("what the file holds") });
  await say(page, "read this");
  await log.getByText("what the file holds").waitFor();

  await say(page, "/agent silent");
  await page.getByPlaceholder("Message silent").waitFor();
  await say(page, "say nothing");
  await log.getByText("No text was returned.").waitFor();

  await box.fill("/ag");
  await page.getByRole("option", { name: "/agent" }).waitFor();
  await box.press("Tab");
  await say(page, `${await box.inputValue()}echo`);
  await page.getByPlaceholder("Message echo").waitFor();

  await say(page, "/run greet");
  await log.getByRole("textbox", { name: "Your answer" }).fill("Ann");
  await log.getByRole("button", { name: "Answer" }).click();
  await log.getByText("Hello, Ann").waitFor();

  // The server receives the message, but the response is lost.
  expectError(/net::ERR_CONNECTION_RESET/);
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort("connectionreset")), { times: 1 });
  await box.fill("only once");
  await box.press("Enter");
  await page.getByRole("alert").getByText("cannot be reached").waitFor();
  assert.equal(await box.inputValue(), "only once");
  await box.press("Enter");
  await log.locator(".markdown", { hasText: "only once" }).waitFor();
  assert.equal(await log.locator(".prompt", { hasText: "only once" }).count(), 1);
});

test("formulas keep every character, and prices stay text", async (t) => {
  const { page, server } = await open(t);
  const formulas = [String.raw`\(a_1 * b_2\)`, String.raw`$$x_1 * y_2 \{z\}$$`, "$a*b*c$", String.raw`\[x^2\]`];
  await server.call("POST", "/api/runs?wait=true", { agent: "echo", prompt: String.raw`So ${formulas.join(" and ")}, for **$5** or $6 \[1\].`, conversation: "math" });
  await page.goto("/chat/math");
  const shown = page.locator(".turn .markdown");
  assert.equal(await shown.innerText(), `So ${formulas.join(" and ")}, for $5 or $6 [1].`);
  assert.deepEqual(await shown.locator("code").allInnerTexts(), formulas);
});

test("hostile Markdown stays text", async (t) => {
  const { page, server } = await open(t);
  const markup = ["<script>alert(1)</script>", '<img src="/stolen" onerror="alert(2)">', '<iframe src="/"></iframe>', "<style>body{display:none}</style>"];
  const answer = [
    ...markup,
    'Inline <b onmouseover="alert(3)">bold</b> and &lt;i&gt;.',
    "[a](javascript:alert(4)) [b](JaVaScRiPt:alert(5)) [c](&#106;avascript:alert(6)) [d](data:text/html,x) [e](//other.test) [f](/signin) <javascript:alert(7)> [g][ref]",
    "[ref]: vbscript:x",
    '![pixel](https://other.test/pixel.png) [good](https://other.test/a?b=1&amp;c=2 "x") <mailto:ann@other.test>',
    "| <svg onload=alert(8)> |\n| - |\n| `<br>` |",
    "```html\n</pre><script>alert(9)</script>\n```",
  ].join("\n\n");
  // Without limits, each of these would make the parser take very long or recurse very deeply.
  const expensive = [">".repeat(4000), "*a ".repeat(50_000), `http://a${"&a;".repeat(50_000)}`, "1. ".repeat(20_000) + "a", `a${" ".repeat(150_000)}b`, `|${"a|".repeat(1500)}\n|${"-|".repeat(1500)}\n${"a\n".repeat(1500)}`];
  for (const prompt of [answer, ...expensive]) await server.call("POST", "/api/runs?wait=true", { agent: "echo", prompt, conversation: "hostile" });
  page.on("dialog", (dialog) => assert.fail(`a script ran: ${dialog.message()}`));
  await page.goto("/chat/hostile");

  const shown = page.locator(".turn .markdown").first();
  const text = await shown.innerText();
  for (const piece of [...markup, '<b onmouseover="alert(3)">bold</b> and <i>.', "<svg onload=alert(8)>", "</pre><script>"]) assert(text.includes(piece), piece);
  assert.equal(await page.getByRole("log").locator("script, img, iframe, style, b, i, [onload], [onerror]").count(), 0);
  assert.deepEqual(
    await shown.getByRole("link").evaluateAll((links: HTMLAnchorElement[]) => links.map(({ href, rel }) => `${href} ${rel}`)),
    ["https://other.test/pixel.png", "https://other.test/a?b=1&c=2", "mailto:ann@other.test"].map((href) => `${href} noopener noreferrer`),
  );
  assert.equal(await page.locator(".turn").count(), 1 + expensive.length);
  assert((await page.getByRole("log").locator("*").count()) < 1000, "the expensive texts are shown as plain text");
});

test("with many flows waiting, each shows its question, and a new turn streams and asks", async (t) => {
  const { page, server } = await open(t, withCoder({ deploy: [{ say: "Testing now." }, { tool: "Test", command: "make test", result: "ok" }, { say: "Deployed." }] }));
  await server.call("POST", "/api/flows", { file: "pay.yaml", source: "steps: [{id: boss, approve: Pay it?}]" });
  await page.getByRole("link", { name: "Chat with coder" }).click();
  const log = page.getByRole("log");
  for (let i = 0; i < 4; i++) await say(page, "/run pay");
  await log.getByRole("button", { name: "Approve" }).nth(3).waitFor();
  await say(page, "deploy it");
  await log.getByText("Testing now.").waitFor();
  await log.getByRole("button", { name: "Allow", exact: true }).click();
  await log.getByText("Deployed.").waitFor();
});

test("an unsent message outlasts a visit to the inbox, and an agent's file can be opened", async (t) => {
  const { config, files } = withCoder({ report: [{ say: "Here it is.\n\nMEDIA: report.txt" }] });
  const { page } = await open(t, { config, files: { ...files, "agent/report.txt": "the figures" } });
  const box = page.getByRole("textbox", { name: "Message" });
  await page.getByRole("link", { name: "Chat with coder" }).click();
  await box.fill("send the report");
  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByText("Nothing needs you").waitFor();
  await page.getByRole("link", { name: "Chat", exact: true }).click();
  assert.equal(await box.inputValue(), "send the report");

  await page.getByLabel("Agent", { exact: true }).selectOption("coder");
  await box.press("Enter");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "report.txt" }).click()]);
  assert.equal(await readFile(await download.path(), "utf8"), "the figures");
  assert.equal(await page.locator(".turn .markdown").innerText(), "Here it is.\n\n📎 report.txt");
  assert.equal(await box.inputValue(), "");
});

test("a chat shows where a new session began, Chinese bold text, and a skipped turn", async (t) => {
  const { page, server, expectError } = await open(t, withCoder({ bold: [{ say: "**加粗：**中文" }], forever: [{ say: "Still going" }, { until: "never" }] }, { on_interrupt: "stop" }));
  const log = page.getByRole("log");
  await page.goto("/chat/work?agent=coder");
  await say(page, "bold");
  await log.locator("strong", { hasText: "加粗：" }).waitFor();
  await log.getByRole("button", { name: "Show the work" }).waitFor();
  await server.call("POST", "/api/conversations/work/messages", { text: "/new" });
  await server.call("POST", "/api/conversations/work/messages", { text: "forever" });
  await log.getByText("Still going").waitFor();
  assert.match(await log.innerText(), /^bold.*中文\s+Session 2:.*forever/s);

  expectError(/net::ERR_/);
  await server.stop("SIGINT");
  await server.resume();
  await log.getByRole("button", { name: "Skip it" }).click();
  await log.getByText("Skipped", { exact: true }).waitFor();
  await log.getByRole("link", { name: "Open the run" }).last().click();
  await page.locator(".page-title").getByText("Skipped").waitFor();
  await page.goto("/runs");
  await page.locator(".run-row", { hasText: "forever" }).getByRole("img", { name: "Skipped" }).waitFor();
});
