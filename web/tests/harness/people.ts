import { once } from "node:events";
import type { Page } from "playwright-core";
import type { FakeChat } from "./fake-chat.ts";
import type { Server } from "./server.ts";

/** Signs the page in as a sender's person, with the link that /web gives them. */
export async function signInAs(page: Page, server: Server, chat: FakeChat, sender: string): Promise<void> {
  const reply = once(chat, "shown") as Promise<[string]>;
  await chat.say(server, sender, "/web");
  const [text] = await reply;
  await page.goto("about:blank"); // The page must not poll while its session is replaced.
  await page.goto(/http\S+\/signin\S+/.exec(text)?.[0] ?? text);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("heading", { level: 1, name: "Home" }).waitFor();
}
