import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { checkAccessibility, open, testInBothBrowsers } from "./harness/index.ts";

testInBothBrowsers("a first visit shows the agents' health, runs the sample and leads to a channel", async (t) => {
  const { page, server } = await open(t, { config: "agents:\n  writer: {kind: command, command: [no-such-writer], install: get it from the shelf}\n" });
  assert.equal(page.url(), `${server.url}/`, "the key has left the address");
  const agents = page.getByRole("region", { name: "Agents" }).getByRole("listitem");
  await agents.filter({ hasText: "echo" }).getByText("Ready").waitFor();
  await agents.filter({ hasText: "Needs attention" }).getByText("get it from the shelf").waitFor();
  await checkAccessibility(page);

  await page.getByRole("button", { name: "Run the sample" }).click();
  await page.getByText("The order weighs 5 kg and goes as a parcel. With shipping it costs 86.").waitFor();
  await page.getByRole("region", { name: "Graph" }).getByText("kilos", { exact: true }).click();
  await page.getByRole("region", { name: "Details" }).locator("pre", { hasText: /^5$/ }).waitFor();
  await checkAccessibility(page);

  await page.goBack();
  await page.getByRole("button", { name: "Connect a chat" }).click();
  await page.getByRole("button", { name: "Slack" }).click();
  const manifest = await page.getByRole("dialog").locator("pre").textContent();
  assert((await readFile(new URL("../../docs/guides/slack.md", import.meta.url), "utf8")).includes("```yaml\n" + manifest + "```"), "the form has the manual's manifest");
  await page.getByRole("button", { name: "Close" }).click();

  await page.getByRole("link", { name: "Agents" }).click();
  await page.getByRole("region", { name: "Installation" }).waitFor();
  await checkAccessibility(page);
  await page.getByRole("link", { name: "Usage" }).click();
  await page.getByText("No agent has worked in this period.").waitFor();
  await checkAccessibility(page);
});

test("language and theme are chosen by keyboard and kept, and a person can sign out", async (t) => {
  const { page, server, expectError } = await open(t);
  await page.getByRole("button", { name: "Settings" }).press("Enter");
  for (const key of ["ArrowDown", "ArrowDown", "Enter", "Enter", "End", "Enter"]) await page.keyboard.press(key);

  // A link with a wrong key does not end the session.
  expectError(/401/);
  await page.goto("/nowhere#key=wrong");
  await page.getByRole("heading", { name: "未找到" }).waitFor();
  assert.deepEqual(await page.evaluate(() => [document.documentElement.lang, getComputedStyle(document.body).colorScheme]), ["zh-CN", "dark"]);

  await page.getByRole("button", { name: "退出登录" }).click();
  await page.getByText("errand status").waitFor();
  assert.equal((await page.reload())?.status(), 401);
  await checkAccessibility(page);

  await page.goto(await server.newSignInLink());
  await page.getByText("就绪").waitFor();
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await page.getByRole("heading", { name: "You are signed out" }).waitFor();
  await checkAccessibility(page);
});
