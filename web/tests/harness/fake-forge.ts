import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer, json } from "node:stream/consumers";

const token = "the-token-of-a-forge";
const credentials = [`Bearer ${token}`, `token ${token}`, `Basic ${btoa(`x-access-token:${token}`)}`];

interface Pull {
  title: string;
  head: string;
  base: string;
}

/** As much of Gitea as a first pull request needs. It serves a local repository as ann/shop, through the real git. */
export class FakeForge {
  readonly pulls: Pull[] = [];
  readonly #repo: string;

  readonly #listener = createServer((request, response) => {
    if (!credentials.includes(request.headers.authorization ?? "")) return void response.writeHead(401, { "WWW-Authenticate": "Basic" }).end();
    void (request.url?.startsWith("/api/") ? this.#answerApi(request) : this.#answerGit(request)).then(
      ({ type, body }) => response.writeHead(200, { "Content-Type": type }).end(body),
      (error: unknown) => response.writeHead(404).end(String(error)),
    );
  });

  private constructor(repo: string) {
    this.#repo = repo;
  }

  static async start(repo: string): Promise<FakeForge> {
    const forge = new FakeForge(repo);
    await once(forge.#listener.listen(0, "127.0.0.1").unref(), "listening");
    return forge;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#listener.address() as AddressInfo).port}`;
  }

  /** Has the channel `code` and the project `shop`. */
  get config(): string {
    const channel = { kind: "gitea", url: this.url, token, repos: ["ann/shop"], agent: "echo" };
    return `channels: {code: ${JSON.stringify(channel)}}\nprojects: {shop: {repo: "${this.url}/ann/shop.git", forge: code}}\n`;
  }

  #git(args: string[], input?: Buffer): Buffer {
    return execFileSync("git", args, { cwd: this.#repo, input, env: { PATH: "/usr/bin:/bin" }, stdio: "pipe" });
  }

  async #answerGit(request: IncomingMessage) {
    const [, service] = /^\/ann\/shop\.git\/(?:info\/refs\?service=)?git-(upload-pack|receive-pack)$/.exec(request.url ?? "") ?? [];
    if (!service) throw new Error("no such route");
    if (request.method === "POST") return { type: `application/x-git-${service}-result`, body: this.#git([service, "--stateless-rpc", "."], await buffer(request)) };
    const heading = `# service=git-${service}\n`;
    const refs = this.#git([service, "--stateless-rpc", "--advertise-refs", "."]).toString();
    return { type: `application/x-git-${service}-advertisement`, body: `${(heading.length + 4).toString(16).padStart(4, "0")}${heading}0000${refs}` };
  }

  async #answerApi(request: IncomingMessage) {
    const answer = (value: unknown) => ({ type: "application/json", body: JSON.stringify(value) });
    const describe = ({ head, base }: Pull, i: number) => ({ number: i + 1, html_url: `${this.url}/ann/shop/pulls/${i + 1}`, state: "open", head: { ref: head }, base: { ref: base } });
    switch (`${request.method} ${request.url?.split("?")[0]}`) {
      case "GET /api/v1/user":
        return answer({ id: 1, login: "errand-bot" });
      case "GET /api/v1/repos/ann/shop/issues":
        return answer([]);
      case "GET /api/v1/repos/ann/shop/pulls":
        return answer(this.pulls.map(describe));
      case "POST /api/v1/repos/ann/shop/pulls": {
        const pull = (await json(request)) as Pull;
        this.#git(["rev-parse", "--verify", `refs/heads/${pull.head}`]); // It throws unless the branch was pushed.
        return answer(describe(pull, this.pulls.push(pull) - 1));
      }
    }
    throw new Error("no such route");
  }
}
