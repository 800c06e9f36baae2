// Locators and actions for the flow editor, by the roles and labels that a user sees.

import type { Locator, Page } from "playwright-core";

export function editorControls(page: Page) {
  const button = (name: string | RegExp, within: Page | Locator = page) => within.getByRole("button", { name, exact: true });
  const dialog = page.getByRole("dialog");
  return {
    button,
    dialog,
    field: (name: string) => page.getByRole("textbox", { name, exact: true }),
    tab: (name: string) => page.getByRole("tab", { name, exact: true }).first(),
    /** Finds a step by its id, or a route or lane by STEP/NAME. */
    node: (key: string) => page.locator(`[data-key="${key}"]`),
    add: async (where: string, kind: string) => {
      await button(`Add a step ${where}`).click();
      await button(new RegExp(`^${kind} `), dialog).click();
    },
    /** Waits until the check of the current text has finished with this status message. */
    checked: (verdict: string) => page.locator("[role=status][aria-busy=false]", { hasText: verdict }).waitFor(),
    save: async () => {
      await Promise.all([page.waitForResponse((response) => response.request().method() === "PUT"), button("Save").click()]);
    },
  };
}

export async function drag(page: Page, from: Locator, to: Locator): Promise<void> {
  await from.hover();
  const box = await to.boundingBox();
  if (!box) throw new Error("there is nowhere to drop");
  await page.mouse.down();
  await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2, { steps: 3 });
  await page.mouse.up();
}

/** Matches the console error that Chromium logs when a flow check returns faults. */
export const flowCheckError = /status of 422 .*\/api\/flow-checks/;
