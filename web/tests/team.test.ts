import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import type { components } from "../src/api/schema.gen.ts";
import { withCoder } from "./harness/agents.ts";
import { FakeChat } from "./harness/fake-chat.ts";
import { checkAccessibility, open } from "./harness/index.ts";
import { signInAs } from "./harness/people.ts";
import { list, startFlow } from "./harness/runs.ts";

const people = "people:\n  ann: {name: Ann Lee, ids: [team/ann], budget: {daily_usd: 0.5}}\n  vic: {role: viewer, ids: [team/vic]}\n";

/** Makes a token in the open dialog, and returns its secret. */
async function createToken(page: Page, note: string): Promise<string> {
  await page.getByLabel("Note").fill(note);
  await page.getByRole("button", { name: "Create" }).dblclick();
  const secret = await page.getByRole("dialog", { name: "The new token" }).locator("pre").innerText();
  await checkAccessibility(page);
  await page.getByRole("button", { name: "Done" }).click();
  return secret;
}

test("an owner sees the people's spending, their tokens, the audit log and the machine", async (t) => {
  const chat = await FakeChat.start();
  const { config, files } = withCoder({ hello: [{ say: "Hello." }] }, { price: { input: 100, output: 1000 } });
  const { page, server } = await open(t, { config: config + chat.config("coder") + people, files });
  await page.getByRole("link", { name: "Team", exact: true }).click();
  const ann = page.getByRole("listitem").filter({ hasText: "Ann Lee" });
  await ann.getByRole("link", { name: "Tokens and sessions" }).click();
  await page.getByRole("button", { name: "New token" }).click();
  const headers = { Authorization: `Bearer ${await createToken(page, "laptop")}`, "Content-Type": "application/json" };
  await page.getByRole("region", { name: "Tokens" }).getByText("ann · laptop").waitFor();
  await fetch(`${server.url}/api/runs?wait=true`, { method: "POST", headers, body: '{"agent": "coder", "prompt": "hello"}' });

  await page.goBack();
  await ann.getByText("$0.46 of $0.50").waitFor();
  await ann.getByText("Last 30 days: $0.46").waitFor();
  await page.getByRole("listitem").filter({ hasText: "Viewer" }).getByText("$0.00 · no budget").waitFor();
  await checkAccessibility(page);

  for (let n = 0; n < 50; n++) await server.call("PUT", `/api/people/p${n}`, {});
  await page.getByRole("tab", { name: "Audit log" }).click();
  const entries = page.getByRole("region", { name: "Audit log" }).getByRole("listitem");
  assert.match(await entries.first().innerText(), /owner\s+Saved a person\s+p49/);
  assert.equal(await entries.count(), 50);
  await page.getByRole("button", { name: "Older" }).click();
  await entries.filter({ hasText: /Made a token.*for ann, until/ }).waitFor();
  assert(await page.getByRole("button", { name: "Older" }).isDisabled());
  await checkAccessibility(page);
  await page.getByRole("button", { name: "Newer" }).click();
  await entries.getByText("p49").waitFor();

  await page.getByRole("tab", { name: "Nodes" }).click();
  await page.getByRole("region", { name: "This machine" }).getByText("coder, echo").waitFor();
  await checkAccessibility(page);
});

// The server is one machine, so its status gets the nodes here. The Go tests check what a real cluster reports.
test("each node of a cluster shows its own state, channels and work", async (t) => {
  type Status = components["schemas"]["Status"];
  const { page, server } = await open(t, { config: (await FakeChat.start()).config() });
  const status = await server.call<Status>("GET", "/api/status");
  const common = { version: "1.2.3", since: status.since, agents: ["echo"] };
  status.channels = status.channels.map((channel) => ({ ...channel, node: "east" }));
  status.nodes = [
    { ...common, name: "east", state: "ready", url: "http://east.example.com", lines: 3, clock: true },
    { ...common, name: "west", state: "silent", url: "http://west.example.com", lines: 1, clock: false },
  ];
  await page.route("**/api/status", (route) => route.fulfill({ json: status }));
  await page.goto("/team/nodes");
  const node = (name: string) => page.getByRole("region", { name }).innerText();
  assert.match(await node("east"), /Ready.*east\.example\.com.*1\.2\.3.*echo.*team.*3 conversations and runs, and the schedules/s);
  assert.match(await node("west"), /Not answering.*west\.example\.com.*1 conversation or run$/s);
  assert.doesNotMatch(await node("west"), /team/);
  await checkAccessibility(page);
});

test("a member and a viewer manage only their own tokens and sessions", async (t) => {
  const chat = await FakeChat.start();
  const { page, server, expectError } = await open(t, { config: chat.config() + people });
  await server.call("POST", "/api/tokens", { note: "the owner's" });
  expectError(/401/);
  for (const person of ["ann", "vic"]) {
    await signInAs(page, server, chat, person);
    await page.goto("/team/audit");
    await page.getByText("This page is for owners", { exact: true }).waitFor();
    await page.getByRole("link", { name: "Access" }).click();
    await page.getByText("No tokens.").waitFor();
    await page.getByRole("button", { name: "New token" }).click();
    const secret = await createToken(page, "laptop");
    const whoAmI = () => fetch(`${server.url}/api/me`, { headers: { Authorization: `Bearer ${secret}` } });
    assert.equal(((await (await whoAmI()).json()) as { name: string }).name, person);
    await page.getByRole("region", { name: "Tokens" }).getByText("laptop").waitFor();
    assert.equal(await page.getByRole("main").getByRole("listitem").count(), 2);
    assert(!(await page.evaluate(() => document.body.innerHTML + JSON.stringify([localStorage, sessionStorage]))).includes(secret));
    await checkAccessibility(page);

    await page.getByRole("button", { name: "Revoke" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
    await page.getByText("No tokens.").waitFor();
    assert.equal((await whoAmI()).status, 401);
    await page.getByRole("listitem").filter({ hasText: "This browser" }).getByRole("button", { name: "End" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "End" }).click();
    await page.getByRole("heading", { name: "You are signed out" }).waitFor();
  }
});

interface Shown {
  title: string;
  body?: string;
  closed: boolean;
  onclick?: () => void;
}
declare const shown: Shown[];

/** Replaces the browser's notifications, which a test can neither read nor click. */
function recordNotifications() {
  const all: Shown[] = [];
  class Recorded implements Shown {
    static permission = "default";
    static requestPermission = () => Promise.resolve((Recorded.permission = sessionStorage.getItem("answer") ?? "denied"));
    title: string;
    body?: string;
    closed = false;
    constructor(title: string, { body }: NotificationOptions) {
      [this.title, this.body] = [title, body];
      all.push(this);
    }
    close() {
      this.closed = true;
    }
  }
  Object.assign(window, { shown: all, Notification: Recorded });
}

test("a hidden tab notifies of a new question, and a click opens it", async (t) => {
  const { page, server } = await open(t);
  await startFlow(server, "old", "steps: [{id: gate, approve: An earlier question}]");
  await page.addInitScript(recordNotifications);
  await page.clock.install();
  await page.goto("/inbox");
  await page.getByText("An earlier question").waitFor();
  await page.getByRole("button", { name: "Notify me of questions" }).click();
  await page.getByText("The browser blocks notifications").waitFor();
  await page.evaluate(() => sessionStorage.setItem("answer", "granted"));
  await page.getByRole("button", { name: "Notify me of questions" }).click();
  await page.getByRole("button", { name: "Stop notifications" }).waitFor();
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await page.getByRole("link", { name: /old/ }).waitFor();

  const setHidden = (hidden: boolean) => page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);
  async function pollUntil(isDone: () => boolean) {
    while (!(await page.evaluate(isDone))) await page.clock.runFor(10_000);
  }
  await setHidden(true);
  await startFlow(server, "ship", "steps: [{id: gate, approve: Ship it?}]");
  await pollUntil(() => shown.length > 1);
  assert.deepEqual(await page.evaluate(() => shown.slice(1).map(({ title, body }) => [title, body])), [["Approval · For owner", "Ship it?"]]);

  await setHidden(false);
  await page.evaluate(() => shown[1]?.onclick?.());
  await page.locator(":focus").getByText("Ship it?").waitFor();

  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await startFlow(server, "other", "steps: [{id: gate, approve: Answered elsewhere}]");
  await pollUntil(() => shown.length > 2);
  const question = (await list<{ id: string; text: string }>(server, "/api/questions")).find(({ text }) => text === "Answered elsewhere");
  await server.call("POST", `/api/questions/${question?.id}`, { answer: "allow" });
  await pollUntil(() => shown[2]?.closed === true);
  assert.equal(await page.evaluate(() => shown.length), 3);
});
