// Measures a trace of 10,000 events and a list of 100,000 runs, in Chromium and with the binary in ERRAND_BINARY.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Page } from "playwright-core";
import { launch, newPage, signIn } from "../tests/harness/browser.ts";
import { startFlow } from "../tests/harness/runs.ts";
import { Server } from "../tests/harness/server.ts";

const runCount = 100_000;

/** Fills the database with copies of its only run. Their ids sort before any real id. */
function multiplyRuns(server: Server) {
  const data = join(server.dir, ".data");
  const database = new DatabaseSync(join(data, readdirSync(data).find((name) => name.endsWith(".db")) ?? ""));
  const columns = database.prepare("SELECT name FROM pragma_table_info('runs')").all().map(({ name }) => String(name));
  const changed: Record<string, string> = { id: "printf('%016d', n)", prompt: "'What became of order ' || n || '?'" };
  database.exec(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${runCount})
    INSERT INTO runs SELECT ${columns.map((name) => changed[name] ?? name).join()} FROM numbers, (SELECT * FROM runs LIMIT 1)`);
  database.close();
}

/** Scrolls by `pixels` in each of `frames` animation frames, and returns the duration of each frame. */
function scroll(page: Page, selector: string, pixels: number, frames: number): Promise<number[]> {
  return page.locator(selector).evaluate(async (list, { pixels, frames }) => {
    const times: number[] = [];
    while (times.length <= frames) {
      times.push(await new Promise<number>(requestAnimationFrame));
      list.scrollBy(0, pixels);
    }
    return times.slice(1).map((time, i) => time - (times[i] ?? 0));
  }, { pixels, frames });
}

const server = await Server.start();
const browser = await launch();
try {
  await server.call("POST", "/api/runs?wait=true", { agent: "echo", prompt: "the pattern" });
  await server.stop();
  multiplyRuns(server);
  await server.resume();

  const page = await newPage(browser, server);
  page.setDefaultTimeout(600_000);
  await signIn(page, server);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const metric = async (wanted: string) => (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === wanted)?.value ?? NaN;

  // Unlike the elapsed times, the main thread's CPU time does not depend on other load on the machine.
  const results: Record<string, Record<string, number | undefined>> = {};
  async function measure(name: string, work: () => Promise<number[] | void>) {
    const [began, used] = [performance.now(), await metric("TaskDuration")];
    const frames = (await work())?.sort((a, b) => a - b);
    const [wall, cpu] = [performance.now() - began, 1000 * ((await metric("TaskDuration")) - used)];
    const row = frames ? { "CPU ms a frame": cpu / frames.length, "median frame": frames[frames.length >> 1], "95% frame": frames[Math.floor(frames.length * 0.95)] } : { ms: wall, "CPU ms": cpu };
    const all = Object.entries({ ...row, "heap MB": (await metric("JSHeapUsedSize")) / 1e6 });
    results[name] = Object.fromEntries(all.map(([key, value]) => [key, Number(value?.toFixed(1))]));
  }
  const link = (name: string) => page.getByRole("navigation").getByRole("link", { name });
  const shows = (text: string) => page.waitForFunction((text) => document.body.textContent.includes(text), text, { polling: 20 }).then(() => {});

  const { id } = await startFlow(server, "long", "steps: [{id: gate, approve: Start?}, {id: each, for: 1..3400, steps: [{id: say, agent: echo, prompt: 'item {{ item }}'}]}]");
  await page.goto(`/runs/${id}`);
  await page.getByRole("button", { name: "Approve" }).click();
  await measure("trace: while it grows", () => scroll(page, ".timeline", 0, 300));
  await page.getByRole("button", { name: "Run again" }).waitFor();
  const events = (await server.request("GET", `/api/runs/${id}/events`)).match(/^id: /gm)?.length ?? 0;
  assert(events >= 10_000);

  await link("Agents").click();
  await measure(`trace: open ${events} events`, () => page.goBack().then(() => shows(`${events.toLocaleString("en")} events`)));
  await measure("trace: scroll", () => scroll(page, ".timeline", 90, 300));

  await measure(`runs: open ${runCount}`, () => link("Runs").click().then(() => shows(`order ${runCount}?`)));
  await measure("runs: scroll", () => scroll(page, ".run-rows", 90, 300));
  await measure("runs: load them all", async () => {
    await page.waitForFunction(() => (document.querySelector(".run-rows")?.scrollBy(0, 1e6), document.body.textContent.includes("order 1?")));
  });
  await measure("runs: scroll with all loaded", () => scroll(page, ".run-rows", -90, 300));
  await measure("runs: search for the oldest", () => page.getByRole("searchbox").fill("order 1?").then(() => shows("order 1?")));
  console.table(results);
} finally {
  await browser.close();
  await server.remove();
}
