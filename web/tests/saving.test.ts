// What is typed while a request is in flight must still be there when the answer comes.

import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { editorControls } from "./flows/page.ts";
import { withCoder } from "./harness/agents.ts";
import { open } from "./harness/index.ts";
import { withProject } from "./harness/project.ts";

/** Calls `send`, and holds its request until `meanwhile` is done. Returns when no button waits for the answer any more. */
async function whileHeld(page: Page, method: string, url: string, send: () => Promise<void>, meanwhile: () => Promise<void>) {
  const [arrived, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  await page.route(url, async (route) => {
    if (route.request().method() === method) {
      arrived.resolve();
      await released.promise;
    }
    await route.fallback();
  });
  await send();
  await arrived.promise;
  await meanwhile();
  released.resolve();
  await page.locator("button[aria-busy]").waitFor({ state: "hidden" });
}

const notSaved = "What you typed meanwhile is not saved yet.";

test("a set-up form keeps what is typed during a save", async (t) => {
  const { page, server } = await open(t);
  const { button, dialog, field } = editorControls(page);
  const save = () => button("Save").click();
  await page.goto("/team?add=people");
  await field("Name").fill("ann");
  await field("Full name").fill("Ann");
  await whileHeld(page, "PATCH", "**/api/settings/people/ann", () => page.keyboard.press("Enter"), () => page.keyboard.type(" L"));
  assert(await dialog.getByText(notSaved).isVisible());
  assert.match(await server.read("errand.yaml"), /name: Ann\n$/);
  await page.keyboard.type("ee"); // The form is now that of the new entry, and the focus has not moved.
  assert.equal(await field("Full name").inputValue(), "Ann Lee");

  // Going back to the old text is an edit too.
  await whileHeld(page, "PATCH", "**/api/settings/people/ann", save, () => field("Full name").fill("Ann"));
  assert.match(await server.read("errand.yaml"), /name: Ann Lee\n$/);
  await page.goto("/team?edit=people/ann");
  assert.equal(await field("Full name").inputValue(), "Ann");

  // The save ends early, because the entry has changed elsewhere.
  await server.write("errand.yaml", `${await server.read("errand.yaml")}    role: viewer\n`);
  await whileHeld(page, "GET", "**/api/settings", save, () => field("Full name").fill("Ann Li"));
  await dialog.getByText("has been edited elsewhere").waitFor();
  assert.equal(await field("Full name").inputValue(), "Ann Li");
  await save();
  await dialog.waitFor({ state: "hidden" });
  assert.match(await server.read("errand.yaml"), /name: Ann Li\n {4}role: viewer\n$/);
});

test("a schedule's form keeps what is typed during a save", async (t) => {
  const { page, server } = await open(t);
  const { button, dialog, field } = editorControls(page);
  const storedPrompt = async () => (await server.call<{ prompt: string }>("GET", "/api/schedules/digest")).prompt;
  await page.goto("/schedules?add=1");
  await field("Name").fill("digest");
  await field("Prompt").fill("one");
  await whileHeld(page, "POST", "**/api/schedules", () => field("Name").press("Enter"), () => field("Prompt").fill("two"));
  assert(await dialog.getByText(notSaved).isVisible());
  assert.deepEqual([await storedPrompt(), await field("Prompt").inputValue()], ["one", "two"]);

  await page.goto("/schedules/digest?edit=1");
  await whileHeld(page, "PUT", "**/api/schedules/digest", () => button("Save").click(), () => field("Prompt").fill("three"));
  assert.deepEqual([await storedPrompt(), await field("Prompt").inputValue()], ["two", "three"]);
  await button("Save").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(await storedPrompt(), "three");
});

test("the flow editor and its assistant keep what is typed during a save", async (t) => {
  const { page, server } = await open(t, withCoder({}));
  const { button, field, node, tab } = editorControls(page);
  await server.write("flows/a.yaml", "steps:\n  - id: first\n    set: a\n");
  await page.goto("/flows/a");
  await node("first").click();
  await field("Value").fill("one");
  await whileHeld(page, "PUT", "**/api/drafts/a", () => button("Save").click(), () => field("Value").fill("two"));
  assert.match(await server.read("flows/a.yaml"), /set: one/);
  assert.equal(await field("Value").inputValue(), "two");

  await tab("Assistant").click();
  await page.getByText("Unsaved changes").waitFor();
  const request = field("A question or a change");
  await request.fill("Explain it.");
  await whileHeld(page, "POST", "**/revisions", () => page.keyboard.press("Enter"), () => page.keyboard.type("And then"));
  assert.equal(await request.inputValue(), "And then");
  assert.match(await server.read("flows/a.yaml"), /set: two/);
});

test("a remark cannot be changed while it is sent, and a commit message keeps its changes", async (t) => {
  const project = await withProject(t, "seq 3 >total.txt");
  const { page } = await open(t, { config: project.config });
  const { button, field } = editorControls(page);
  await page.goto("/chat/main");
  await field("Message").fill("echo 4 >>total.txt");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: /^1 file/ }).waitFor();
  await page.getByRole("link", { name: "Changes" }).click();
  await button("Remark on line 4").click();
  await field("Remark").fill("true");
  await whileHeld(page, "POST", "**/messages", () => page.keyboard.press("Enter"), async () => assert(!(await field("Remark").isEditable())));

  await page.getByRole("log", { name: "Answers" }).getByText("About line 4").last().waitFor();
  await button("Push").click();
  await field("Commit message").fill("Count");
  await whileHeld(page, "POST", "**/messages", () => page.keyboard.press("Enter"), () => page.keyboard.type(" on"));
  await page.getByText("Pushed", { exact: true }).waitFor();
  await page.goto("/chat/main");
  await field("Message").fill("echo 5 >>total.txt");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: /^1 file/ }).nth(1).waitFor();
  await page.getByRole("link", { name: "Changes" }).click();
  await button("Push").click();
  assert.equal(await field("Commit message").inputValue(), "Count on");
});

test("a dialog that closes after its submit takes no more text meanwhile", async (t) => {
  const { page } = await open(t);
  const { button, field } = editorControls(page);
  const submit = () => page.keyboard.press("Enter");
  const refusesText = (label: string) => async () => {
    await page.keyboard.type("-more");
    assert.equal(await field(label).inputValue(), "first");
  };
  await page.goto("/flows");
  await button("New flow").click();
  await field("Name").fill("first");
  await whileHeld(page, "PUT", "**/api/drafts/first", submit, refusesText("Name"));

  await page.goto("/access");
  await button("New token").click();
  await field("Note").fill("first");
  await whileHeld(page, "POST", "**/api/tokens", submit, refusesText("Note"));
});
