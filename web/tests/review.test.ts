import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { parseHunks } from "../src/diff/lines.ts";
import { FakeChat } from "./harness/fake-chat.ts";
import { FakeForge } from "./harness/fake-forge.ts";
import { checkAccessibility, open } from "./harness/index.ts";
import { signInAs } from "./harness/people.ts";
import { shellAgent, withProject } from "./harness/project.ts";
import { list, type Run } from "./harness/runs.ts";

const file = (page: Page, path: string) => page.getByRole("group", { name: path, exact: true });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

test("each line of a patch has its number in the old or the new file", () => {
  const lines = parseHunks("@@ -9,3 +10,3 @@ name\n a\n--- b\n+++ c\r\n d\n@@ -40 +41,0 @@\n-e\n\\ No newline at end of file\n");
  assert.deepEqual(lines.filter(({ number }) => number > 0).map(({ change, number, text }) => `${change} ${number} ${text}`), ["same 10 a", "removed 10 -- b", "added 11 ++ c", "same 12 d", "removed 40 e"]);
});

test("a member reviews their changes, remarks on a line, undoes and pushes, and a viewer only reads them", async (t) => {
  const chat = await FakeChat.start();
  const project = await withProject(t, "seq 30 >total.txt; seq 100 200 >old.txt");
  const people = "people:\n  ann: {name: Ann Lee, ids: [team/ann]}\n  vic: {role: viewer, ids: [team/vic]}\n";
  const { page, server, expectError } = await open(t, { config: project.config + chat.config("shell") + people });
  await signInAs(page, server, chat, "ann");
  await page.goto("/chat/main");
  await page.getByRole("textbox", { name: "Message" }).fill("sed -i 's/^20$/``` <b>twenty/' total.txt; mv old.txt new.txt; printf 'a\\0b' >logo.png");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "3 files, +1 −1" }).waitFor();
  await page.getByRole("link", { name: "Changes" }).click();
  await file(page, "total.txt").getByRole("insertion").getByText("``` <b>twenty").waitFor();
  assert.match(await file(page, "new.txt").innerText(), /old\.txt → new\.txt\s+Renamed/);
  assert.match(await file(page, "logo.png").innerText(), /New\s+Binary/);
  assert.equal(await button(page, "Pull request").count(), 0);

  // A remark outlives the choice of another line, a reload and a failed request.
  const remark = page.getByRole("textbox", { name: "Remark" });
  await button(page, "Remark on line 17").focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.getByRole("region", { name: "Remark" }).getByText("total.txt · line 18").waitFor();
  await page.keyboard.type("echo fixed >fix.txt");
  await button(page, "Remark on line 20").click();
  await page.reload();
  await file(page, "total.txt").waitFor();
  await checkAccessibility(page);
  expectError(/ERR_FAILED/);
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await remark.press("Enter");
  await page.getByRole("alert").getByText("cannot be reached").waitFor();
  assert.equal(await remark.inputValue(), "echo fixed >fix.txt");
  await button(page, "Send to the agent").dblclick();
  const answers = page.getByRole("log", { name: "Answers" });
  assert.equal((await answers.locator(".markdown pre").innerText()).trim(), 'About line 20 of "total.txt":\n````\n``` <b>twenty\n````');
  await file(page, "fix.txt").waitFor();
  assert.equal(await remark.count(), 0);
  await checkAccessibility(page);

  // A run offers Undo only while its change is the last, and Push only if there is no other.
  const [second, first, ...others] = await list<Run>(server, "/api/runs");
  assert.equal(others.length, 0);
  await page.goto(`/runs/${first?.id}`);
  await page.getByRole("link", { name: "Changes" }).click();
  await page.getByText("3 files", { exact: true }).waitFor();
  assert(await button(page, "Undo").isDisabled());
  assert.equal(await button(page, "Push").count(), 0);
  await page.goto(`/runs/${second?.id}/changes`);
  await button(page, "Undo").click();
  await page.getByRole("dialog").getByRole("button", { name: "Undo" }).dblclick();
  await answers.getByText("Taken back: 1 file").waitFor();

  await page.getByRole("link", { name: "Review and push all that the conversation has changed" }).click();
  await page.getByText("3 files", { exact: true }).waitFor();
  await button(page, "Push").click();
  await page.keyboard.type("Spell out twenty");
  await checkAccessibility(page);
  await page.keyboard.press("Escape");
  await button(page, "Push").click();
  await page.keyboard.press("Enter");
  await page.getByText("Pushed", { exact: true }).waitFor();
  assert.equal(await project.shell("git log --format='%an: %s' --name-only --all --not main"), "Ann Lee: Spell out twenty\n\nlogo.png\nnew.txt\ntotal.txt\n");

  await signInAs(page, server, chat, "vic");
  await page.goto(`/runs/${first?.id}/changes`);
  await file(page, "total.txt").getByRole("deletion").getByText("20").waitFor();
  assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
});

test("a pull request has only what the page has shown", async (t) => {
  const project = await withProject(t, "touch README");
  const forge = await FakeForge.start(project.repo);
  const { page, server } = await open(t, { config: `${forge.config}project: shop\n${shellAgent}` });
  const turn = (prompt: string) => server.call<Run>("POST", "/api/runs?wait=true", { agent: "shell", conversation: "main", prompt });
  const answers = page.getByRole("log", { name: "Answers" });
  await page.goto(`/runs/${(await turn("echo one >seen.txt")).id}/changes`);
  await button(page, "Pull request").click();
  await page.getByLabel("Title").fill("Add two files");
  await turn("echo two >unseen.txt");
  await button(page, "Push and open").click();
  await answers.getByText("has changed since you looked at it").waitFor();
  assert.equal(await project.shell("git branch"), "* main\n");

  await page.getByRole("link", { name: "Review and push all" }).click();
  await file(page, "unseen.txt").waitFor();
  await button(page, "Pull request").click();
  assert.equal(await page.getByLabel("Title").inputValue(), "Add two files");
  await button(page, "Push and open").dblclick();
  await answers.getByRole("link", { name: `${forge.url}/ann/shop/pulls/1` }).waitFor();
  assert.deepEqual(forge.pulls.map(({ title, base }) => [title, base]), [["Add two files", "main"]]);
  assert.equal(await project.shell(`git diff --name-only main ${forge.pulls[0]?.head}`), "seen.txt\nunseen.txt\n");
  await page.getByText("Pushed", { exact: true }).waitFor();
  await button(page, "Pull request").click();
  assert.equal(await page.getByLabel("Title").inputValue(), "");
});

test("a large diff comes in parts", async (t) => {
  const { config } = await withProject(t, "touch README");
  const { page, server } = await open(t, { config });
  const prompt = "seq 100000 >big.txt; seq 700000 >huge.txt; mkdir many; for n in $(seq 1000 1599); do seq 40 >many/$n.txt; done";
  await server.call("POST", "/api/runs?wait=true", { agent: "shell", conversation: "main", prompt });
  await page.goto("/chat/main/changes");
  await page.getByText("602 files", { exact: true }).waitFor();
  assert.equal(await page.locator("details").count(), 100);
  assert((await page.locator("ins").count()) <= 1000);

  await file(page, "big.txt").locator("summary").click();
  await button(page, "Show more: 99,501 lines are left").click();
  await button(page, "Show more: 97,501 lines are left").waitFor();
  await file(page, "big.txt").locator("summary").click();
  await file(page, "huge.txt").locator("summary").click();
  await page.getByText("This file’s diff is over 4 MiB").waitFor();
  await page.getByRole("searchbox", { name: "Filter by path" }).fill("1599");
  await file(page, "many/1599.txt").locator("summary").click();
  await button(page, "Remark on line 40").waitFor();
});
