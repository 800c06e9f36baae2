import assert from "node:assert/strict";
import { after, type TestContext } from "node:test";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { launch, newPage, signIn } from "./browser.ts";
import { Server, type Workspace } from "./server.ts";

let shared: Promise<Browser> | undefined;
after(async () => (await shared)?.close());

export interface Workbench {
  /** A page that is signed in and shows the home page. */
  page: Page;
  server: Server;
  /** Allows console errors that match the pattern, such as the error that Chromium logs for a 422 response. */
  expectError: (pattern: RegExp) => void;
}

/** Starts a server and opens a page for one test. The test fails on a console error or a request to another host. */
export async function open(t: TestContext, options: Workspace & { browser?: BrowserContextOptions } = {}): Promise<Workbench> {
  const browser = await (shared ??= launch());
  const server = await Server.start(options);
  const page = await newPage(browser, server, options.browser);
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
