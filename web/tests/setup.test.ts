import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { FakeTelegram } from "./harness/fake-telegram.ts";
import { checkAccessibility, open, testInBothBrowsers } from "./harness/index.ts";
import { waitUntilSettled } from "./harness/runs.ts";

function formControls(page: Page) {
  const form = page.getByRole("dialog").first();
  const button = (name: string) => form.getByRole("button", { name, exact: true });
  return {
    form,
    button,
    field: (label: string) => form.getByLabel(label, { exact: true }),
    more: () => form.getByText("More", { exact: true }).click(),
    save: async () => {
      await button("Save").click();
      await form.waitFor({ state: "hidden" });
    },
  };
}

const browserStorage = (page: Page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }, location.href]));

testInBothBrowsers("from no config to a bot's first answer, with no editor", async (t) => {
  const telegram = await FakeTelegram.start();
  const { page, server } = await open(t, { config: null, env: telegram.env });
  const { button, field, form, more, save } = formControls(page);
  const guide = page.getByRole("region", { name: "Bring an agent into your chat" });
  await guide.getByRole("button", { name: "Add an agent" }).click();
  await button("Any command").waitFor();
  await checkAccessibility(page);
  await button("Any command").click();
  await field("Name").fill("shout");
  await field("Command").fill("no-such-program");
  await button("Test").click();
  await form.getByRole("alert").getByText(/no-such-program/).waitFor();
  await field("Command").fill("/usr/bin/tr a-z A-Z");
  await button("Test").click();
  await form.getByText("The test passed").waitFor();
  await assert.rejects(server.read("errand.yaml"));
  await save();

  await guide.getByText("shout").waitFor();
  await guide.getByRole("button", { name: "Connect a chat" }).click();
  await button("Telegram").click();
  await more();
  await field("Server address").fill(telegram.url);
  await field("Token").fill("123456:a-mistyped-token");
  await button("Test").click();
  await form.getByRole("alert").getByText(/401/).waitFor();
  await checkAccessibility(page);
  await field("Token").fill(telegram.token);
  await button("Test").click();
  await form.getByText("for @first_bot").waitFor();
  await save();

  telegram.say(1001, "hello?");
  const code = await guide.locator("code").innerText();
  await telegram.waitFor(new RegExp(code));
  await checkAccessibility(page);
  await guide.getByRole("button", { name: "Let in" }).click();
  await guide.locator("code").waitFor({ state: "hidden" });
  telegram.say(1001, "hello again");
  await telegram.waitFor(/HELLO AGAIN/);
  await guide.getByText("Your bot has answered").waitFor();

  assert.match(await server.read("errand.yaml"), /channels:\n {2}telegram:\n {4}kind: telegram\n {4}token: "\$\{CHANNEL_TELEGRAM_TOKEN\}"\n {4}url: .*\n {4}agent: shout\n/);
  assert.equal(await server.read(".env"), `CHANNEL_TELEGRAM_TOKEN="${telegram.token}"\n`);
  assert.deepEqual(telegram.refusedHosts, []);
  await Promise.all([page.waitForResponse(/runs\?limit=50/), page.reload()]);
  await page.getByText("Connected", { exact: true }).waitFor();
  assert.equal(await guide.count(), 0);
});

test("an edit keeps comments and typed text, shows a conflict, and never shows a secret", async (t) => {
  const telegram = await FakeTelegram.start();
  const oldToken = "123456:a-revoked-token";
  const config = `# Our bots.\nchannels:\n  phone:   # Ann's\n    kind: telegram\n    token: ${oldToken}\n    url: ${telegram.url}\n    # Only Ann.\n    allow: [1001]\n    daily_turns: 5 # enough\n`;
  const { page, server, expectError } = await open(t, { config, env: telegram.env });
  const { button, field, form, more, save } = formControls(page);
  const answers: string[] = [];
  page.on("response", (response) => response.text().then((text) => answers.push(text), () => "A reload has dropped it."));
  const before = await server.read("errand.yaml");
  await page.goto("/channels");
  await page.getByText(/401/).waitFor();
  await page.getByRole("button", { name: "Change phone" }).click();
  await form.getByRole("group", { name: "Token" }).getByText("Set").waitFor();
  await button("Replace").click();
  await page.keyboard.type(telegram.token);
  await more();
  await field("Runs per sender per day").fill("many");

  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Change phone" }).click();
  assert.equal(await field("Token").inputValue(), telegram.token);
  assert.doesNotMatch(await browserStorage(page), /123456:/);
  await page.reload();
  await form.getByText("These are your unsaved changes.").waitFor();
  await button("Replace").click();
  await page.keyboard.type(telegram.token);

  expectError(/422/);
  await button("Save").click();
  await form.locator(".field-error", { hasText: "daily_turns" }).waitFor();
  await checkAccessibility(page);
  await page.keyboard.press("Control+a"); // The invalid field has the focus, although it is under More.
  await page.keyboard.type("8");

  const edited = before.replace("[1001]", "[1001, 1002]");
  await server.write("errand.yaml", edited);
  await button("Save").click();
  await form.getByRole("alert").getByText("allow: 1001 → 1001, 1002").waitFor();
  assert.equal(await server.read("errand.yaml"), edited);
  assert.equal(await field("Who may use it").inputValue(), "1001\n1002");
  await server.write("errand.yaml", `${edited}# An edit elsewhere in the file is no conflict.\n`);
  await save();
  assert.equal(await server.read("errand.yaml"), edited.replace(oldToken, '"${CHANNEL_PHONE_TOKEN}"').replace("5 #", "8 #") + "# An edit elsewhere in the file is no conflict.\n");
  await page.getByText("Connected", { exact: true }).waitFor();
  await page.getByText(/401/).waitFor({ state: "hidden" });

  await page.getByRole("button", { name: "Change phone" }).click();
  await button("Test").click();
  await form.getByText("The test passed").waitFor();
  assert(answers.some((text) => text.includes('"token":{"secret":true}')));
  assert.doesNotMatch([await page.content(), await browserStorage(page), ...answers].join(), /123456:(a-rev|the-first)/);
  await button("Remove phone").click();
  await page.getByRole("button", { name: "Remove", exact: true }).click();
  await page.getByText("No channels yet").waitFor();
  assert.equal(await server.read(".env"), "");
  assert.deepEqual(telegram.refusedHosts, []);
});

test("a new address asks for the stored secret again", async (t) => {
  const [first, second] = [await FakeTelegram.start(), await FakeTelegram.start()];
  const config = `channels:\n  phone: {kind: telegram, token: "${first.token}", url: "${first.url}"}\n`;
  const { page, server, expectError } = await open(t, { config, env: first.env });
  const { button, field, form, more, save } = formControls(page);
  await page.goto("/channels?edit=channels/phone");
  await more();
  await field("Server address").fill(second.url);
  expectError(/422/);
  await button("Test").click();
  await form.getByRole("group", { name: "Token" }).getByText("Type token again, or clear it.").waitFor();
  await checkAccessibility(page);
  await page.keyboard.press("Enter"); // Replace has the focus.
  await page.keyboard.type(second.token);
  await save();
  assert((await server.read("errand.yaml")).includes(second.url));

  await page.evaluate(() => localStorage.setItem("errand.language", "zh"));
  await page.goto("/channels?edit=channels/phone");
  await form.getByText("更多", { exact: true }).click();
  await field("服务器地址").fill(first.url);
  await button("保存").click();
  await form.getByText("请重新输入 token").waitFor();
});

test("a channel that is mended in an editor loses its old error", async (t) => {
  const telegram = await FakeTelegram.start();
  const config = `channels:\n  phone: {kind: telegram, token: "\${TOKEN}", url: "${telegram.url}"}\n`;
  const { page, server } = await open(t, { config, files: { ".env": "TOKEN=123456:a-revoked-token" }, env: telegram.env });
  await page.getByRole("region", { name: "Agents" }).getByText("Ready").waitFor();
  await page.getByRole("link", { name: "Channels" }).click();
  await page.getByText(/401/).waitFor();
  await server.write(".env", `TOKEN=${telegram.token}`);
  await page.getByText("Connected", { exact: true }).waitFor();
  await page.getByText(/401/).waitFor({ state: "hidden" });
  await page.locator("button:not([aria-busy])", { hasText: "Check again" }).waitFor();
  assert.equal(await page.getByText(/401/).count(), 0);
});

test("a preset, a project, a person and a trigger are added, changed and removed", async (t) => {
  const config = "project: old\nprojects:\n  old: {repo: shop}\n  private: {repo: 'https://ann:old-password@127.0.0.1:1/shop'}\n";
  const { page, server } = await open(t, { config, files: { "bin/codex": "#!/bin/sh\nexit 1\n" } });
  const { button, field, form, more, save } = formControls(page);
  const git = (...args: string[]) => execFileSync("git", ["-c", "user.name=Ann", "-c", "user.email=ann@example.com", ...args], { cwd: server.dir, env: { PATH: "/usr/bin:/bin" } });
  git("init", "-q", "-b", "main", "shop");
  git("-C", "shop", "commit", "-q", "--allow-empty", "-m", "Start");

  await page.goto("/agents?add=agents");
  await button("Codex Installed").click();
  await form.getByText("npm install -g @agentclientprotocol/codex-acp").waitFor();
  await field("CODEX_API_KEY").fill("a-dummy-key");
  await more();
  await form.getByLabel("Read files").uncheck();
  await field("Turned on").selectOption("No");
  await checkAccessibility(page);
  let saves = 0;
  page.on("request", (request) => request.method() === "PATCH" && saves++);
  await button("Save").dblclick();
  await page.getByRole("region", { name: "Turned off" }).getByText("codex").waitFor();
  assert.equal(saves, 1);
  assert.match(await server.read("errand.yaml"), /codex:\n {4}preset: codex\n {4}kind: command\n {4}env:\n {6}CODEX_API_KEY: "\$\{\w+\}"\n {4}dir: work\n {4}effects: \[\]\n {4}enabled: false\n/);

  await page.getByRole("link", { name: "Projects" }).click();
  await page.getByRole("button", { name: "Change private" }).click();
  await button("Replace").click();
  await page.keyboard.type("https://127.0.0.1:1/hidden-path");
  await form.locator("textarea").first().fill("NPM_TOKEN=hidden-value npm ci");
  assert.doesNotMatch(await browserStorage(page), /hidden-/);
  await page.keyboard.press("Escape");

  await page.getByRole("button", { name: "Add a project" }).click();
  await field("Name").fill("old");
  await field("Repository").fill("shop");
  await button("Save").click();
  await form.getByText("The name old is taken").waitFor();
  await field("Name").fill("商店");
  await button("Test").click();
  await form.getByText("The test passed").waitFor();
  await save();
  await page.getByRole("button", { name: "Change old" }).click();
  await button("Remove old").click();
  await page.getByRole("button", { name: "Remove", exact: true }).click();
  await page.getByRole("button", { name: "Change old" }).waitFor({ state: "hidden" });
  await page.getByText("商店", { exact: true }).waitFor();
  await checkAccessibility(page);

  await page.getByRole("link", { name: "Team" }).click();
  await page.getByRole("button", { name: "Add a person" }).click();
  await field("Name").fill("ann");
  await field("Full name").fill("Ann Lee");
  await field("Daily budget in USD").fill("2.50");
  await save();
  await page.getByText(/\$2\.50/).waitFor();
  await page.getByRole("button", { name: "Change ann" }).click();
  await field("Role").selectOption("Viewer");
  await field("Daily budget in USD").clear();
  await save();
  await page.getByRole("listitem").filter({ hasText: "Ann Lee" }).getByText("Viewer").waitFor();
  assert.match(await server.read("errand.yaml"), /people:\n {2}ann:\n {4}name: Ann Lee\n {4}role: viewer\n$/);

  await server.call("POST", "/api/flows", { file: "note.yaml", source: "inputs: {type: object, properties: {text: {type: string}}}\nsteps: [{id: a, set: 'Noted {{ input.text }}'}]" });
  await page.getByRole("link", { name: "Triggers" }).click();
  await page.getByRole("button", { name: "Add a trigger" }).click();
  await field("Name").fill("alert");
  await button("Generate").click();
  const secret = await form.locator("pre").innerText();
  await field("Prompt").fill("Look at {{ event.text }}");
  await save();
  async function fire(text: string) {
    const response = await fetch(`${server.url}/triggers/alert`, { method: "POST", headers: { Authorization: `Bearer ${secret}` }, body: JSON.stringify({ text }) });
    return (await waitUntilSettled(server, ((await response.json()) as { run: string }).run)).output;
  }
  assert.match(String(await fire("the disk")), /Look at the disk/);

  await page.getByRole("button", { name: "Change alert" }).click();
  await field("What to start").selectOption("Flow: note");
  await field("The flow’s inputs: a new name").fill("text");
  await page.keyboard.press("Enter");
  await field("text").fill("{{ event.text }}");
  await save();
  assert.equal(await fire("the fan"), "Noted the fan");
  await page.getByRole("link", { name: "Started a run" }).waitFor();
  await checkAccessibility(page);
});
