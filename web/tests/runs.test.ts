import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { withCoder } from "./harness/agents.ts";
import { FakeChat } from "./harness/fake-chat.ts";
import { checkAccessibility, open, testInBothBrowsers, waitUntilInView } from "./harness/index.ts";
import { list, type Run, startFlow } from "./harness/runs.ts";

const showsStatus = (page: Page, status: string) => page.locator(".page-head").getByText(status, { exact: true }).waitFor();

const setHidden = (page: Page, value: boolean) =>
  page.evaluate((value) => Object.defineProperty(document, "hidden", { value, configurable: true }).dispatchEvent(new Event("visibilitychange")), value);

test("a run's page survives a crash and a restart with no missing or duplicate events", async (t) => {
  const { page, server, expectError } = await open(t, {
    ...withCoder({ count: [{ say: "one " }, { until: "second" }, { say: "two" }, { until: "third" }, { say: " three" }, { until: "end" }] }),
    browser: { viewport: { width: 1200, height: 1300 } }, // This is tall enough to render every row.
  });
  expectError(/net::ERR_(CONNECTION_(REFUSED|RESET)|INCOMPLETE_CHUNKED_ENCODING|EMPTY_RESPONSE)/);
  const { id } = await startFlow(server, "long", "steps: [{id: before, set: 1}, {id: talk, agent: coder, prompt: count}, {id: gate, approve: Go on?}, {id: after, set: done}]");
  await page.goto(`/runs/${id}`);
  const entries = page.getByRole("listbox", { name: "Timeline" }).getByRole("option");
  await entries.getByText("one").waitFor();

  // A hidden tab closes its event stream, and reopens it when the tab becomes visible.
  await Promise.all([page.waitForEvent("requestfailed", (request) => request.url().includes("/events")), setHidden(page, true)]);
  await server.write("agent/second", "");
  await setHidden(page, false);
  await entries.getByText("one two").waitFor();

  await server.stop("SIGKILL");
  await page.getByText("Errand cannot be reached").waitFor();
  await server.write("agent/third", "");
  await server.resume();
  await entries.getByText("Went on during a restart").waitFor();
  await entries.getByText("one two three").waitFor();
  await entries.filter({ hasText: /talk coder · Running/ }).waitFor();

  // SIGINT ends the agent too.
  await server.stop("SIGINT");
  await page.getByText("Errand cannot be reached").waitFor();
  await server.write("agent/end", "");
  await server.resume();
  await showsStatus(page, "Interrupted");
  await page.getByText("Errand cannot be reached").waitFor({ state: "hidden" });
  await page.getByRole("button", { name: "Run it again" }).click();
  await page.getByRole("button", { name: "Approve" }).waitFor();
  await checkAccessibility(page);

  // Events from the time when the page was offline arrive after it reconnects.
  await page.route("**/api/**", (route) => route.abort("connectionrefused"));
  await server.stop();
  await server.resume();
  await server.call("POST", `/api/questions/${id}-1`, { answer: "allow" });
  await page.unrouteAll();
  await showsStatus(page, "Succeeded");
  await page.getByText(`${(await list(server, `/api/runs/${id}/trace`)).length} events`).waitFor();
  const live = await entries.allInnerTexts();
  assert.equal(live.filter((line) => /Says one two three$/m.test(line)).length, 2, "once for each attempt");
  await page.reload();
  await entries.getByText("Succeeded").waitFor();
  assert.deepEqual(live, await entries.allInnerTexts());
});

test("a running command shows the end of its output as text", async (t) => {
  const { page, server } = await open(t, {});
  await server.write("build.sh", String.raw`seq 500000; printf '<b>bold</b>\n10%%\r\033[32m50%%\033[0m'; until [ -e go ]; do sleep 0.02; done; printf '\rdone\n'; exit 1`);
  const { id } = await startFlow(server, "build", "steps: [{id: make, run: [sh, build.sh]}]");
  await page.goto(`/runs/${id}`);
  const printed = page.locator(".printed pre");
  await printed.getByText("50%").waitFor();
  const lines = (await printed.innerText()).split("\n");
  assert.deepEqual([lines.length, lines[0], ...lines.slice(-3)], [201, "…", "500000", "<b>bold</b>", "50%"]);
  assert.ok(await printed.evaluate((box) => box.scrollTop > 0 && box.scrollTop + box.clientHeight >= box.scrollHeight - 1), "scrolled to the end");
  await checkAccessibility(page);
  await page.getByRole("option").filter({ hasText: "make run · Running · 50%" }).click();
  await page.locator(".entry-details .printed").waitFor();
  assert.equal(await printed.count(), 1);
  await server.write("go", "");
  await showsStatus(page, "Failed");
  await page.getByText("Exit code").waitFor();
  assert.equal(await printed.count(), 0, "the stored output takes its place");
});

test("a delivery that ends after its run shows in the timeline, and can be resent", async (t) => {
  const chat = await FakeChat.start();
  const { page, server } = await open(t, { config: chat.config() });
  const refusal = Promise.withResolvers<number>();
  chat.answer = () => refusal.promise;
  await chat.say(server, "ann", "is anybody there");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await page.getByRole("list", { name: "Runs" }).getByRole("link", { name: "team/ann" }).click();
  const entries = page.getByRole("option");
  await entries.getByText("Succeeded").waitFor();

  refusal.resolve(410);
  await entries.getByText("Undelivered").waitFor();
  await checkAccessibility(page);
  chat.answer = () => 204;
  await page.getByRole("button", { name: "Resend" }).click();
  await entries.getByText("Accepted").waitFor();
  assert.deepEqual(chat.shown, ["is anybody there"]);

  await page.getByRole("listbox").press("End");
  await page.getByRole("region", { name: "Details" }).getByText("Accepted").waitFor();
});

testInBothBrowsers("runs are searched, paged through, cancelled and run again", async (t) => {
  const { page, server, expectError } = await open(t);
  const turn = (prompt: string) => server.call<Run>("POST", "/api/runs", { agent: "echo", prompt });
  await turn("the oldest, <b>100%</b> sure");
  await Promise.all(Array.from({ length: 120 }, (_, n) => turn(`filler ${n}`)));
  const { id } = await startFlow(server, "patient", "steps: [{id: gate, approve: Now?}]");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  const rows = page.getByRole("list", { name: "Runs" }).getByRole("link");
  await rows.getByText("patient").waitFor();
  assert((await rows.count()) < 50, "only the rows in view are drawn");
  await checkAccessibility(page);
  await page.waitForFunction(() => (document.querySelector(".run-rows")?.scrollBy(0, 5000), document.body.innerText.includes("the oldest")));

  await page.getByRole("searchbox").fill("100% SURE");
  await rows.getByText("filler").first().waitFor({ state: "hidden" });
  await rows.getByText("Prompt: the oldest, <b>100%</b> sure").waitFor();
  assert.deepEqual(await rows.locator("mark").allTextContents(), ["100%", "sure"]);
  await checkAccessibility(page);
  await page.getByLabel("Status").selectOption("waiting");
  await page.getByText("No run matches").waitFor();
  await page.getByRole("searchbox").clear();
  await rows.getByText("patient").click();

  await page.getByRole("button", { name: "Cancel run" }).click();
  await showsStatus(page, "Cancelled");
  await page.getByRole("button", { name: "Run again" }).click();
  await showsStatus(page, "Waiting");
  assert(!page.url().includes(id));

  expectError(/404/);
  await page.goto("/runs/absent");
  await page.getByText('there is no run "absent"').waitFor();
});

test("a flow's form takes a file, and its run offers the file that it kept", async (t) => {
  const { page, server } = await open(t);
  await server.call("POST", "/api/flows", { file: "order.yaml", source: `steps: [{id: sort, run: [sort, -o, sorted.txt, "{{ files[0].path }}"], keep: sorted.txt}]` });
  await page.goto("/flows");
  await page.getByRole("link", { name: "order" }).click();
  await page.getByLabel("Files").setInputFiles({ name: "names.txt", mimeType: "text/plain", buffer: Buffer.from("b\na\n") });
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByRole("button", { name: "sorted.txt", exact: true }).waitFor();
  await checkAccessibility(page);
  await page.goto(String(await page.getByRole("link", { name: "Open the run" }).getAttribute("href")));
  await showsStatus(page, "Succeeded");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "sorted.txt", exact: true }).click()]);
  assert.equal(download.suggestedFilename(), "sorted.txt");
  assert.equal(await readFile(await download.path(), "utf8"), "a\nb\n");
});

test("on a phone, a tapped step's details come into view", async (t) => {
  const { page, server } = await open(t, { browser: { viewport: { width: 390, height: 700 }, isMobile: true, hasTouch: true } });
  const { id } = await startFlow(server, "short", "steps: [{id: first, set: the first output}, {id: second, set: 2}]");
  await page.goto(`/runs/${id}`);
  await showsStatus(page, "Succeeded");
  await page.getByRole("region", { name: "Graph" }).getByText("first", { exact: true }).tap();
  await waitUntilInView(page.getByRole("region", { name: "Details" }).getByText("the first output"));
});
