import assert from "node:assert/strict";
import { test } from "node:test";
import { checkAccessibility, open, waitUntilInView } from "./harness/index.ts";
import { list } from "./harness/runs.ts";

test("a schedule is added, paused, run and removed", async (t) => {
  const { page, server, expectError } = await open(t, { browser: { timezoneId: "Asia/Shanghai" } });
  await server.call("POST", "/api/flows", { file: "double.yaml", source: "inputs: {type: object, properties: {n: {type: integer}}}\nsteps: [{id: twice, set: 'That makes {{ input.n * 2 }}'}]" });
  await page.getByRole("link", { name: "Schedules" }).click();
  await page.getByText("No schedules yet").waitFor();
  await page.getByRole("button", { name: "Add a schedule" }).click();
  const form = page.getByRole("dialog");
  await page.keyboard.type("yearly");
  await form.getByLabel("Agent or flow").selectOption({ label: "Flow: double" });
  await form.getByLabel("n", { exact: true }).fill("21");

  expectError(/422/);
  await form.getByLabel("Cron expression").fill("61 9 * * *");
  await page.keyboard.press("Enter");
  await form.getByRole("alert").getByText("61").waitFor();
  await checkAccessibility(page);
  await form.getByLabel("Cron expression").fill("30 9 29 2 *");
  await page.keyboard.press("Enter");
  const next = page.getByRole("region", { name: "Next times" });
  assert.match(await next.locator("time").first().innerText(), /^[A-Z][a-z]{2}, 29 Feb \d{4}, 09:30:00$/);

  await page.getByRole("button", { name: "Pause" }).click();
  await next.getByText("None are planned.").waitFor();
  await page.getByRole("button", { name: "Resume" }).click();
  await next.locator("time").first().waitFor();
  await page.getByRole("button", { name: "Run now" }).click();
  await page.getByRole("region", { name: "Result" }).getByText("That makes 42").waitFor();
  await page.getByRole("link", { name: "Schedule · yearly" }).click();
  await page.getByRole("row", { name: "Succeeded Started by hand" }).waitFor();
  await checkAccessibility(page);

  await page.getByRole("main").getByRole("link", { name: "Schedules" }).click();
  await page.getByRole("row", { name: /yearly.*Asia\/Shanghai.*Active/ }).waitFor();
  await checkAccessibility(page);
  await page.getByRole("link", { name: "yearly" }).click();
  await page.getByRole("button", { name: "Remove yearly" }).click();
  await form.getByRole("button", { name: "Remove" }).click();
  await page.getByText("No schedules yet").waitFor();
});

test("a schedule is changed, and keeps its history and the keys that the form lacks", async (t) => {
  const config = "schedules: {fixed: {every: 9h, prompt: hello}}\n";
  const { page, server, expectError } = await open(t, { config, browser: { timezoneId: "America/Los_Angeles" } });
  const kept = { grace: "1h", only_if: ["true"], idle_timeout: "0s", may_schedule: true };
  await server.call("POST", "/api/schedules", { name: "digest", cron: "0 9 * * MON", zone: "Asia/Shanghai", agent: "echo", prompt: "the old text", ...kept });
  await server.call("POST", "/api/schedules/digest/run");
  await page.goto("/schedules/digest");
  const next = page.getByRole("region", { name: "Next times" });
  await next.getByText(/^Mon, .* 09:00:00$/).first().waitFor(); // It is Sunday in the browser's zone.

  const form = page.getByRole("dialog", { name: "Edit digest" });
  await page.getByRole("button", { name: "Edit" }).click();
  await form.getByLabel("Prompt").fill("the new text");
  await form.getByLabel("Cron expression").fill("30 25 * * FRI");
  expectError(/422/);
  await page.keyboard.press("Enter");
  await form.getByRole("alert").getByText("25").waitFor();
  await checkAccessibility(page);
  await page.reload();
  assert.equal(await form.getByLabel("Prompt").inputValue(), "the new text");
  await form.getByLabel("Cron expression").fill("30 7 * * FRI");
  await form.getByRole("button", { name: "Save" }).dblclick();
  await next.getByText(/^Fri, .* 07:30:00$/).first().waitFor();
  await page.getByRole("region", { name: "Settings" }).getByText("the new text").waitFor();
  await page.getByRole("row", { name: "Succeeded Started by hand" }).waitFor();
  assert.partialDeepStrictEqual(await server.call("GET", "/api/schedules/digest"), { ...kept, zone: "Asia/Shanghai" });
  const audit = await list<{ action: string; detail: string }>(server, "/api/audit");
  assert.deepEqual(audit.filter(({ action }) => action === "schedule.edit").map(({ detail }) => detail), ["cron, prompt"]);

  await page.getByRole("button", { name: "Edit" }).click();
  await form.getByRole("tab", { name: "Once" }).click();
  await form.getByLabel("Date and time").fill("2099-01-04T01:00");
  await form.getByRole("button", { name: "Save" }).click();
  await next.getByText(/^Sun, 4 Jan 2099, 01:00:00$/).waitFor();
  await page.getByRole("button", { name: "Edit" }).click();
  assert.equal(await form.getByLabel("Date and time").inputValue(), "2099-01-04T01:00");

  // Typed text outlives Escape, and somebody else's edit is not replaced without a word.
  await form.getByLabel("Prompt").fill("mine");
  await page.keyboard.press("Escape");
  await server.call("PUT", "/api/schedules/digest", { every: "3h", agent: "echo", prompt: "theirs" });
  await page.reload();
  await page.getByRole("button", { name: "Edit" }).click();
  expectError(/409/);
  await form.getByRole("button", { name: "Save" }).dblclick();
  await form.getByRole("region", { name: "As it is stored now" }).getByText("theirs").waitFor();
  await checkAccessibility(page);
  assert.partialDeepStrictEqual(await server.call("GET", "/api/schedules/digest"), { prompt: "theirs" });
  await form.getByRole("button", { name: "Save anyway" }).click();
  await page.getByRole("region", { name: "Settings" }).getByText("mine").waitFor();
  assert.partialDeepStrictEqual(await server.call("GET", "/api/schedules/digest"), { every: "3h", prompt: "mine" });
  await page.getByRole("button", { name: "Edit" }).click();
  await form.getByLabel("Prompt").fill("discarded");
  await form.getByRole("button", { name: "Cancel" }).click();
  await page.getByRole("button", { name: "Edit" }).click();
  assert.equal(await form.getByLabel("Prompt").inputValue(), "mine");

  await page.goto("/schedules/fixed");
  await page.getByText("errand.yaml. Change it there").waitFor();
  assert.equal(await page.getByRole("button", { name: "Edit" }).count(), 0);
});

test("on a phone, a dialog's error comes into view, and Once shows the zone that it sends", async (t) => {
  const { page, server, expectError } = await open(t, { browser: { timezoneId: "Asia/Shanghai", viewport: { width: 390, height: 520 } } });
  await page.goto("/schedules");
  await page.getByRole("button", { name: "Add a schedule" }).click();
  const form = page.getByRole("dialog");
  await page.keyboard.type("later");
  await form.getByLabel("Prompt").fill("Hello");
  expectError(/422/);
  await form.getByLabel("Time zone").fill("Nowhere/Land");
  await page.keyboard.press("Enter");
  await waitUntilInView(form.getByRole("alert"));

  await form.getByRole("tab", { name: "Once" }).click();
  await form.getByLabel("Time zone").fill("Europe/Paris");
  await form.getByLabel("Date and time").fill("2099-01-02T09:00");
  await page.keyboard.press("Enter");
  await page.getByRole("region", { name: "Next times" }).waitFor();
  const { zone, at } = await server.call<{ zone: string; at: string }>("GET", "/api/schedules/later");
  assert.deepEqual([zone, new Date(at).toISOString()], ["Europe/Paris", "2099-01-02T08:00:00.000Z"]);
});
