import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeChat } from "./harness/fake-chat.ts";
import { checkAccessibility, open } from "./harness/index.ts";
import { list, startFlow, waitUntilSettled } from "./harness/runs.ts";

test("the inbox is cleared on a phone", async (t) => {
  const chat = await FakeChat.start();
  const { page, server, expectError } = await open(t, { config: chat.config(), browser: { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true } });
  chat.answer = () => 410;
  await server.call("POST", "/api/messages?wait=true", { to: "team/ann", text: "the lost message" });
  chat.answer = () => 204;
  await chat.say(server, "bob", "let me in");
  const runs = [
    await startFlow(server, "ship", `steps: [{id: gate, approve: "Ship ${"x".repeat(200)}?"}]`),
    await startFlow(server, "count", "steps: [{id: n, ask: How many?, schema: {type: integer}}]"),
    await startFlow(server, "paint", "steps: [{id: colour, ask: Which colour?, schema: {enum: [red, green]}}]"),
  ];
  await page.getByRole("button", { name: "Pages" }).tap();
  await page.getByRole("navigation").getByRole("link", { name: "Inbox" }).tap();
  await page.getByRole("link", { name: "Inbox 5" }).waitFor();
  await page.getByText("the chat is closed").waitFor();
  await page.getByRole("link", { name: "ship" }).waitFor();
  assert(await page.locator(".page-body").evaluate((body) => body.scrollWidth <= 360), "nothing is wider than the screen");
  await checkAccessibility(page);

  await page.getByRole("button", { name: "Deny" }).tap();
  await page.getByRole("button", { name: "green" }).tap();
  await page.getByRole("link", { name: "Inbox 3" }).waitFor();
  expectError(/422/);
  await page.getByLabel("Your answer").fill("many");
  await page.getByRole("button", { name: "Answer" }).tap();
  await page.getByText("the answer does not fit").waitFor();
  await page.getByLabel("Your answer").fill("12");
  await page.getByRole("button", { name: "Answer" }).press("Enter"); // Another tap this soon would be a double tap.
  await page.getByRole("link", { name: "Inbox 2" }).waitFor();
  await page.getByRole("button", { name: "Resend" }).tap();
  await page.getByText("the lost message").waitFor({ state: "hidden" });
  await page.getByRole("button", { name: "Let in" }).tap();
  await page.getByText("Nothing needs you").waitFor();

  const ended = await Promise.all(runs.map(({ id }) => waitUntilSettled(server, id)));
  assert.deepEqual(ended.map(({ status, output }) => [status, output]), [["failed", null], ["succeeded", 12], ["succeeded", "green"]]);
  assert.deepEqual((await list<{ status: string }>(server, "/api/pairings")).map(({ status }) => status), ["approved"]);
});

test("a channel's people are paired, bound and removed", async (t) => {
  const chat = await FakeChat.start();
  const { page, server } = await open(t, { config: chat.config() });
  await chat.say(server, "bob/2", "let me in");
  await page.goto("/channels");
  await page.getByText("Connected", { exact: true }).waitFor();
  await page.getByRole("button", { name: "Let in" }).click();

  await page.getByRole("button", { name: "Add a binding" }).click();
  await page.getByLabel("Applies to").selectOption("chat");
  await page.getByLabel("ID").fill("team/ops");
  await page.getByLabel("ID").press("Enter");
  await page.getByText("team/ops → echo").waitFor();
  assert.deepEqual(await list(server, "/api/bindings"), [{ channel: "team", scope: "chat", id: "ops", agent: "echo", session: "thread" }]);
  await checkAccessibility(page);

  for (const [name, gone] of [["Remove the binding of team/ops", "own agent answers everyone"], ["Unpair team/bob/2", "Nobody is paired"]] as const) {
    await page.getByRole("button", { name }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
    await page.getByText(gone).waitFor();
  }
});

test("a double click or a held Enter approves one of two", async (t) => {
  const { page, server } = await open(t);
  for (const name of ["one", "two", "three"]) await startFlow(server, name, "steps: [{id: gate, approve: Go on?}]");
  await page.goto("/inbox");
  const approve = page.getByRole("button", { name: "Approve" }).first();
  let answers = 0;
  page.on("request", (request) => request.method() === "POST" && answers++);
  await page.getByRole("link", { name: "Inbox 3" }).waitFor();

  await approve.click();
  await page.getByRole("link", { name: "Inbox 2" }).waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await approve.focus();
  await page.keyboard.down("Enter");
  await page.getByRole("link", { name: "Inbox 1" }).waitFor();
  await approve.focus();
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await page.reload();
  await page.getByRole("link", { name: "Inbox 1" }).waitFor();
  assert.equal(answers, 2);
});

test("a refused message and a schedule that paused itself are counted, until someone decides", async (t) => {
  const chat = await FakeChat.start();
  const { page, server } = await open(t, { config: chat.config() });
  chat.answer = () => 410;
  await server.call("POST", "/api/messages?wait=true", { to: "team/ann", text: "the lost message" });
  await server.call("POST", "/api/flows", { file: "broken.yaml", source: "steps: [{id: a, run: exit 1}]" });
  await server.call("POST", "/api/schedules", { name: "nightly", cron: "0 0 29 2 *", flow: "broken" });
  for (let runs = 0; (await server.call<{ status: string }>("GET", "/api/schedules/nightly")).status !== "paused"; runs++) {
    assert(runs < 20, "the schedule pauses itself");
    await waitUntilSettled(server, (await server.call<{ id: string }>("POST", "/api/schedules/nightly/run")).id);
  }
  await page.reload();
  await page.getByText("2 things wait for you.").waitFor();
  await page.getByRole("link", { name: "Open the inbox" }).click();
  await page.getByText("times in a row").waitFor();
  await checkAccessibility(page);
  await page.getByRole("button", { name: "Keep paused" }).click();
  await page.getByRole("button", { name: "Dismiss the message to team/ann" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await page.getByText("Nothing needs you").waitFor();
  assert.deepEqual(await list(server, "/api/deliveries"), []);
});
