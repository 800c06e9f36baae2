import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import type { Server } from "./server.ts";

/** Starts a Chromium that can reach nothing but loopback. */
export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--disable-quic",
      "--disable-gpu",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** Opens a page with a fresh profile. Relative URLs refer to the server. */
export async function newPage(browser: Browser, server: Server, options?: BrowserContextOptions): Promise<Page> {
  const page = await browser.newPage({ baseURL: server.url, viewport: { width: 1360, height: 850 }, locale: "en-GB", reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(60_000);
  return page;
}

export async function signIn(page: Page, server: Server): Promise<void> {
  await page.goto(server.signIn);
  await page.getByRole("heading", { level: 1 }).waitFor();
}
