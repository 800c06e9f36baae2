import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

interface Parameters {
  offset?: number;
  timeout?: number;
  chat_id?: number | string;
  text?: string;
}

/**
 * The part of Telegram's Bot API that a direct chat needs, on loopback. It is also the server's proxy, and refuses every
 * request as such. So a form that still has a platform's default address cannot reach that platform.
 */
export class FakeTelegram extends EventEmitter<{ change: [] }> {
  /** The only token that is accepted. */
  token = "123456:the-first-token-of-a-test";
  /** The texts that the bot has sent, and its edits of them. */
  readonly shown: string[] = [];
  /** The hosts that the server has tried to reach through the proxy. */
  readonly refusedHosts: string[] = [];
  readonly #updates: { update_id: number; message: object }[] = [];
  readonly #listener = createServer((request, response) => void this.#serve(request, response)).on("connect", (request, socket) => {
    this.refusedHosts.push(request.url ?? "");
    socket.on("error", () => socket.destroy()); // A client may reset the connection when it is refused.
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });

  static async start(): Promise<FakeTelegram> {
    const telegram = new FakeTelegram();
    await once(telegram.#listener.listen(0, "127.0.0.1").unref(), "listening");
    return telegram;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#listener.address() as AddressInfo).port}`;
  }

  get env(): Record<string, string> {
    return { HTTPS_PROXY: this.url, NO_PROXY: "127.0.0.1" };
  }

  say(sender: number, text: string): void {
    const id = this.#updates.length + 1;
    const message = { message_id: id, date: Math.floor(Date.now() / 1000), chat: { id: sender, type: "private" }, from: { id: sender, first_name: "Ann" }, text };
    this.#updates.push({ update_id: id, message });
    this.emit("change");
  }

  /** Waits until the bot has shown a text that matches, and returns the match. */
  async waitFor(pattern: RegExp): Promise<string> {
    for (;;) {
      const found = pattern.exec(this.shown.join("\n"));
      if (found) return found[0];
      await once(this, "change", { signal: AbortSignal.timeout(60_000) });
    }
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, bot, method = ""] = request.url?.split("/") ?? [];
    const parameters = (await json(request)) as Parameters;
    const result = bot === `bot${this.token}` ? await this.#call(method, parameters) : null;
    const [status, description] = result === null ? [401, "Unauthorized"] : result === undefined ? [400, "Bad Request"] : [200];
    response.writeHead(status, { "Content-Type": "application/json" });
    response.end(JSON.stringify(description ? { ok: false, error_code: status, description } : { ok: true, result }));
  }

  /** Returns undefined for a request that Telegram would refuse. */
  async #call(method: string, { offset = 0, timeout, chat_id, text }: Parameters): Promise<object | undefined> {
    const unread = () => this.#updates.filter(({ update_id }) => update_id >= offset);
    if (method === "getMe") return { id: 123456, is_bot: true, first_name: "Errand", username: "first_bot" };
    if (method === "getWebhookInfo") return { url: "" };
    if (method === "getUpdates") {
      while (timeout && unread().length === 0) await once(this, "change");
      return unread();
    }
    if (!["sendMessage", "editMessageText"].includes(method) || !chat_id || !text) return undefined;
    this.shown.push(text);
    this.emit("change");
    return { message_id: 1000 + this.shown.length };
  }
}
