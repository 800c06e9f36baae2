import assert from "node:assert/strict";
import { createHmac, randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Server } from "./server.ts";

const secret = Buffer.from("the secret of a test's chat");

/** A fake chat platform on loopback. It is connected as the webhook channel `team`, which allows the sender ann. */
export class FakeChat extends EventEmitter<{ shown: [text: string] }> {
  /** Returns the HTTP status for the next delivered message. */
  answer: () => number | Promise<number> = () => 204;
  /** The texts of the messages that were accepted. */
  readonly shown: string[] = [];

  readonly #listener = createServer((request, response) => {
    void json(request).then(async (body) => {
      const { text } = (body as { data: { text?: string } }).data;
      const status = text ? await this.answer() : 204;
      if (text && status === 204) {
        this.shown.push(text);
        this.emit("shown", text);
      }
      response.writeHead(status).end(status === 204 ? undefined : '{"detail": "the chat is closed"}');
    });
  });

  static async start(): Promise<FakeChat> {
    const chat = new FakeChat();
    await once(chat.#listener.listen(0, "127.0.0.1").unref(), "listening");
    return chat;
  }

  config(agent = "echo"): string {
    const url = `http://127.0.0.1:${(this.#listener.address() as AddressInfo).port}/`;
    return `channels:\n  team: ${JSON.stringify({ kind: "webhook", secret: `whsec_${secret.toString("base64")}`, url, agent, allow: ["ann"] })}\n`;
  }

  async say(server: Server, sender: string, text: string): Promise<void> {
    const id = randomUUID();
    const now = String(Math.floor(Date.now() / 1000));
    const body = JSON.stringify({ type: "message.received", data: { id, sender, text } });
    const signature = createHmac("sha256", secret).update(`${id}.${now}.${body}`).digest("base64");
    const headers = { "webhook-id": id, "webhook-timestamp": now, "webhook-signature": `v1,${signature}` };
    const response = await fetch(`${server.url}/channels/team`, { method: "POST", headers, body });
    assert(response.ok, await response.text());
  }
}
