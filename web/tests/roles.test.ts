import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { withCoder } from "./harness/agents.ts";
import { FakeChat } from "./harness/fake-chat.ts";
import { checkAccessibility, open } from "./harness/index.ts";
import { signInAs } from "./harness/people.ts";
import { list, type Run, startFlow, waitUntilSettled } from "./harness/runs.ts";

/** Opens the page as the member ann or the viewer vic. A turn of coder costs $0.46, and ann may spend $0.50 a day. */
async function openAs(t: TestContext, person: "ann" | "vic") {
  const chat = await FakeChat.start();
  const { config, files } = withCoder(
    { deploy: [{ tool: "Run the tests", command: "make test", result: "42 passed" }, { say: "All is deployed." }], hello: [{ say: "Hello to you." }] },
    { price: { input: 100, output: 1000 } },
  );
  const people = "people:\n  ann: {name: Ann Lee, ids: [team/ann], budget: {daily_usd: 0.5}}\n  vic: {role: viewer, ids: [team/vic]}\n";
  const workbench = await open(t, { config: config + chat.config("coder") + people, files });
  await signInAs(workbench.page, workbench.server, chat, person);
  return { ...workbench, chat };
}

const pages = (page: Page) => page.getByRole("navigation", { name: "Pages" }).getByRole("link");
const buttons = (page: Page) => page.getByRole("main").getByRole("button");
const cells = (page: Page, name: string) => page.getByRole("row").filter({ has: page.getByRole("rowheader", { name, exact: true }) }).getByRole("cell").allInnerTexts();

async function say(page: Page, text: string) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await page.keyboard.press("Enter");
}

test("a member chats until their budget is used up, and sees what it cost", async (t) => {
  const { page, server } = await openAs(t, "ann");
  assert.match(await page.getByRole("group", { name: "Signed in as" }).innerText(), /^Ann Lee\s+Member$/);
  assert.deepEqual(await pages(page).allInnerTexts(), ["Home", "Chat", "Inbox", "Runs", "Flows", "Schedules", "Usage", "Access"]);
  await page.getByRole("link", { name: "Chat with coder" }).waitFor();
  await checkAccessibility(page);

  await page.getByRole("link", { name: "Chat with coder" }).click();
  await say(page, "deploy it");
  const question = page.getByRole("group", { name: "Permission" });
  await question.getByText("For Ann Lee · deploy it").waitFor();
  await question.getByText("You cannot answer this. An owner can.").waitFor();
  assert.equal(await question.getByRole("button", { name: /Allow|Deny/ }).count(), 0);
  await checkAccessibility(page);
  const [asked] = await list<{ id: string }>(server, "/api/questions");
  await server.call("POST", `/api/questions/${asked?.id}`, { answer: "allow" });
  await page.getByText("Daily budget of ann is nearly used up: $0.46 of $0.50.").waitFor();

  await say(page, "hello");
  await page.getByText("Daily budget of ann is used up: $0.92 of $0.50.").waitFor();
  await say(page, "hello again");
  await page.getByRole("log").getByText("has used $0.92 of a daily budget of $0.50").waitFor();
  await checkAccessibility(page);

  await page.getByRole("link", { name: "Open the run" }).first().click();
  await page.getByRole("definition").getByText("$0.46").waitFor();
  await page.getByRole("definition").getByText("ann", { exact: true }).waitFor();
  await pages(page).getByText("Usage").click();
  await page.getByRole("region", { name: "Budgets" }).getByText(/^Resets on /).waitFor();
  await page.getByRole("rowheader", { name: "coder" }).waitFor();
  assert.deepEqual(await cells(page, "coder"), ["2", "2,400", "680", "3,080", "$0.92"]);
  await checkAccessibility(page);
});

test("a member runs a flow, answers it and schedules it, and is told which pages are for owners", async (t) => {
  const { page, server, expectError } = await openAs(t, "ann");
  await server.call("POST", "/api/flows", { file: "paint.yaml", source: "steps: [{id: colour, ask: Which colour?, schema: {enum: [red, green]}}]" });
  await startFlow(server, "secret", "steps: [{id: gate, approve: The owner's own question}]");

  await pages(page).getByText("Flows").click();
  await page.getByRole("link", { name: "paint" }).waitFor();
  assert.equal(await buttons(page).count(), 0);
  await page.getByRole("link", { name: "paint" }).click();
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByText("Which colour?").first().waitFor();
  assert.equal(await page.getByRole("button", { name: /draft|Actions/ }).count(), 0);
  await checkAccessibility(page);
  await page.getByRole("link", { name: "Inbox 1" }).click();
  assert.equal(await page.getByRole("main").getByRole("group").count(), 1);
  await page.getByRole("button", { name: "green" }).click();
  await page.getByText("Nothing needs you").waitFor();

  await pages(page).getByText("Schedules").click();
  await page.getByRole("button", { name: "Add a schedule" }).click();
  await page.keyboard.type("daily");
  await page.getByLabel("Agent or flow").selectOption({ label: "Flow: paint" });
  await page.getByLabel("Send the result to").selectOption("team/ann");
  await checkAccessibility(page);
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await page.getByRole("button", { name: "Edit" }).click();
  await page.getByRole("tab", { name: "At an interval" }).click();
  await page.getByLabel("Interval", { exact: true }).fill("5s");
  expectError(/422/);
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("alert").getByText("at most once a minute").waitFor();
  await page.getByLabel("Interval", { exact: true }).fill("2h");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("Every 2h").waitFor();
  await page.getByRole("button", { name: "Run now" }).click();
  await page.getByRole("button", { name: "Cancel run" }).click();
  await page.getByRole("button", { name: "Run again" }).waitFor();

  for (const path of ["/agents", "/channels", "/flows?draft=new"]) {
    await page.goto(path);
    await page.getByText("This page is for owners", { exact: true }).waitFor();
  }
  await checkAccessibility(page);
});

test("a viewer reads runs and their cost, and can change nothing", async (t) => {
  const { page, server, chat } = await openAs(t, "vic");
  assert.deepEqual(await pages(page).allInnerTexts(), ["Home", "Runs", "Usage", "Access"]);
  await checkAccessibility(page);
  for (const agent of ["coder", "echo"]) await waitUntilSettled(server, (await server.call<Run>("POST", "/api/runs", { agent, prompt: `hello ${agent}` })).id);
  await chat.say(server, "ann", "deploy it");

  await pages(page).getByText("Runs").click();
  await page.getByRole("link", { name: /deploy it.*ann/ }).click();
  await page.getByText("You cannot answer this. An owner can, and so can team/ann.").waitFor();
  assert.equal(await buttons(page).count(), await page.getByRole("button", { name: "Copy" }).count());
  await checkAccessibility(page);
  await page.goBack();
  await page.getByRole("link", { name: /hello echo.*owner/ }).click();
  await page.getByRole("definition").getByText("Unknown").waitFor();
  assert.equal(await buttons(page).count(), 0);

  await pages(page).getByText("Usage").click();
  await page.getByRole("rowheader", { name: "owner" }).waitFor();
  assert.deepEqual(await cells(page, "owner"), ["2", "1,200", "340", "1,540", "At least $0.46"]);
  assert.deepEqual(await cells(page, "echo"), ["1", "Unknown", "Unknown", "Unknown", "Unknown"]);
  await checkAccessibility(page);
  await page.getByRole("tab", { name: "Day" }).click();
  await page.getByRole("rowheader", { name: /^\d{4}-\d\d-\d\d$/ }).first().waitFor();

  for (const path of ["/chat", "/inbox", "/flows", "/schedules?add=1"]) {
    await page.goto(path);
    await page.getByText("This page is for owners and members").waitFor();
  }

  await page.getByRole("button", { name: "Settings" }).click();
  await page.getByRole("menuitemradio", { name: "中文" }).click();
  await page.getByText("你当前以 vic 的身份登录，角色是查看者。").waitFor();
  await page.getByRole("link", { name: "运行", exact: true }).click();
  await page.getByRole("link", { name: /deploy it/ }).click();
  await page.getByText("你不能回答此问题。所有者、team/ann 可以回答。").waitFor();
});

test("the page follows a change of role, and stops its requests when the session ends", async (t) => {
  const { page, server, expectError } = await openAs(t, "ann");
  await page.clock.install();
  await page.goto("/chat");
  await page.getByText("Talk to coder").waitFor();
  expectError(/40[13]/);
  await server.write("errand.yaml", (await server.read("errand.yaml")).replace("name: Ann Lee,", "role: viewer,"));
  await page.getByText("This page is for owners and members").waitFor();

  const sessions = await list<{ id: string; person: string }>(server, "/api/tokens");
  await server.call("DELETE", `/api/tokens/${sessions.find(({ person }) => person === "ann")?.id}`);
  await page.clock.fastForward(15_000);
  await page.getByRole("heading", { name: "You are signed out" }).waitFor();
  await checkAccessibility(page);
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.clock.runFor(120_000);
  assert.deepEqual(requests, []);
});
