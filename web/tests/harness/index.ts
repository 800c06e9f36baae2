import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test, type TestContext } from "node:test";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { launch, launchFirefox, newPage, signIn } from "./browser.ts";
import { Server, type Workspace } from "./server.ts";

const browsers: { chromium?: Promise<Browser>; firefox?: Promise<Browser> } = {};
const firefoxHome = mkdtempSync(join(tmpdir(), "errand-firefox-"));
after(async () => {
  for (const browser of Object.values(browsers)) await (await browser).close();
  rmSync(firefoxHome, { recursive: true, force: true });
});

const inFirefox = ", in Firefox";

/** Declares a test of a main path. It runs in Chromium, as every test does, and then in Firefox. */
export function testInBothBrowsers(name: string, body: (t: TestContext) => Promise<void>): void {
  void test(name, body);
  void test(name + inFirefox, body);
}

export interface Workbench {
  /** A page that is signed in and shows the home page. */
  page: Page;
  server: Server;
  /** Allows console errors that match the pattern, such as the error that Chromium logs for a 422 response. */
  expectError: (pattern: RegExp) => void;
}

/** Starts a server and opens a page for one test. The test fails on a console error or a request to another host. */
export async function open(t: TestContext, options: Workspace & { browser?: BrowserContextOptions } = {}): Promise<Workbench> {
  const browser = await (t.name.endsWith(inFirefox) ? (browsers.firefox ??= launchFirefox(firefoxHome)) : (browsers.chromium ??= launch()));
  const server = await Server.start(options);
  const page = await newPage(browser, server, options.browser).catch(async (error: unknown) => {
    await server.remove();
    throw error;
  });
  const errors: string[] = [];
  const expected: RegExp[] = [];
  page.on("console", (message) => message.type() === "error" && errors.push(`${message.text()} ${message.location().url}`));
  page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
  page.on("request", (request) => request.url().startsWith(`${server.url}/`) || errors.push(`a request for ${request.url()}`));
  t.after(async () => {
    await page.close();
    await server.remove();
    assert.deepEqual(errors.filter((error) => !expected.some((pattern) => pattern.test(error))), []);
  });
  await signIn(page, server);
  return { page, server, expectError: (pattern) => expected.push(pattern) };
}

/** Runs axe on the current page in both themes, and fails on any violation. */
export async function checkAccessibility(page: Page): Promise<void> {
  if (page.context().browser()?.browserType().name() === "firefox") return; // Its theme cannot be switched from outside.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    // Only colours differ between the themes.
    const only = colorScheme === "dark" ? { runOnly: ["color-contrast", "link-in-text-block"] } : {};
    const found = await page.evaluate(async (options) => {
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({ ...options, resultTypes: ["violations"], preload: false });
      return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`));
    }, only);
    assert.deepEqual(found, [], `${page.url()} in the ${colorScheme} theme`);
  }
}

/** Waits until most of an element can be seen without scrolling. */
export async function waitUntilInView(locator: Locator): Promise<void> {
  await locator.evaluate((element) => new Promise((resolve, reject) => {
    new IntersectionObserver((entries) => entries.some(({ intersectionRatio }) => intersectionRatio >= 0.9) && resolve(null), { threshold: 0.9 }).observe(element);
    setTimeout(reject, 30_000, new Error(`out of sight: ${element.textContent}`));
  }));
}
