import { type Browser, type BrowserContextOptions, chromium, firefox, type Page } from "playwright-core";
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

/**
 * Starts a stock Firefox, driven over WebDriver BiDi. It resolves no name, and the tests give it only loopback addresses.
 * From 1.65 on, playwright-core needs the command emulation.setMediaFeaturesOverride, which Firefox 157 still lacks.
 */
export function launchFirefox(home: string): Promise<Browser> {
  return firefox.launch({
    channel: "moz-firefox",
    executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr",
    env: { HOME: home, PATH: "/usr/bin:/bin", MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.proxy.type": 0,
      "network.captive-portal-service.enabled": false,
      "browser.region.update.enabled": false,
      "dom.push.connection.enabled": false,
      "services.settings.server": "data:,#remote-settings-dummy/v1",
    },
  });
}

/** Opens a page with a fresh profile. Relative URLs refer to the server. */
export async function newPage(browser: Browser, server: Server, options?: BrowserContextOptions): Promise<Page> {
  const page = await browser.newPage({ baseURL: server.url, viewport: { width: 1360, height: 850 }, locale: "en-GB", reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(60_000);
  if (browser.browserType() === firefox) await page.addInitScript(revealFilledText);
  return page;
}

/** In Firefox, `fill` assigns an input's value, and React takes that for its own change. This sets it again unnoticed, as typing does. */
function revealFilledText() {
  addEventListener("input", ({ isTrusted, target }) => {
    if (isTrusted || !(target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) || target.type === "file") return;
    const { value } = target;
    target.value = `${value}.`;
    Reflect.set(Object.getPrototypeOf(target) as object, "value", value, target);
  }, { capture: true });
}

export async function signIn(page: Page, server: Server): Promise<void> {
  await page.goto(server.signIn);
  await page.getByRole("heading", { level: 1 }).waitFor();
}
