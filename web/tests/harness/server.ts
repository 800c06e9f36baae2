import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

const token = "the-token-of-a-test";

export interface Workspace {
  /** The content of errand.yaml, without the keys listen, data and token. With null there is no file, and so no token for `request`. */
  config?: string | null;
  /** More variables of the server. */
  env?: Record<string, string>;
  /** The content of each file, by path. A file that starts with #! is executable. */
  files?: Record<string, string>;
}

/** Runs the real errand binary in a temporary workspace, with a separate HOME. */
export class Server {
  readonly dir: string;
  url = "";
  signIn = "";
  #process?: ChildProcess;
  readonly #env: NodeJS.ProcessEnv;

  private constructor(dir: string, env: NodeJS.ProcessEnv) {
    this.dir = dir;
    this.#env = env;
  }

  static async start({ config = "", files = {}, env }: Workspace = {}): Promise<Server> {
    const dir = await mkdtemp(join(tmpdir(), "errand-web-"));
    // Without a config, Errand uses the agents on PATH. It must find none of this machine's.
    const PATH = join(dir, "bin") + (config === null ? "" : ":/usr/bin:/bin");
    const server = new Server(dir, { HOME: join(dir, ".home"), PATH, ...env });
    // Agents work in this folder, because only namespaces can hide a config inside an agent's folder.
    await mkdir(join(server.dir, "agent"));
    const all = config === null ? files : { ...files, "errand.yaml": `data: .data\ntoken: ${token}\n${config}` };
    await Promise.all(Object.entries(all).map(([path, text]) => server.write(path, text)));
    await server.resume();
    return server;
  }

  /** Starts the process. After a stop, it uses the same port again. */
  async resume(): Promise<void> {
    const binary = process.env.ERRAND_BINARY;
    assert(binary, "set ERRAND_BINARY to an errand that was built after npm run build");
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const child = spawn(resolve(binary), ["serve", "--json", "--listen", listen], { cwd: this.dir, env: this.#env });
    this.#process = child;
    let log = "";
    let printed = "";
    child.stderr.on("data", (piece: Buffer) => (log += piece.toString()));
    for await (const line of createInterface(child.stdout)) {
      printed += line;
      if (line.endsWith("}")) {
        ({ url: this.url, sign_in: this.signIn } = JSON.parse(printed) as { url: string; sign_in: string });
        assert(this.url, printed);
        return;
      }
    }
    assert.fail(`errand serve ended: ${log}`);
  }

  /** Returns a new sign-in link. Each link works only once. */
  async newSignInLink(): Promise<string> {
    const { stdout } = await promisify(execFile)(resolve(process.env.ERRAND_BINARY ?? ""), ["status"], { cwd: this.dir, env: this.#env });
    return /\S+\/signin\S+/.exec(stdout)?.[0] ?? assert.fail(stdout);
  }

  /** Stops the process. Pass SIGKILL to simulate a crash. */
  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const child = this.#process;
    if (child?.exitCode === null && child.signalCode === null) {
      child.kill(signal);
      await once(child, "exit");
    }
  }

  async remove(): Promise<void> {
    await this.stop("SIGINT"); // After SIGTERM, agents and commands would go on.
    await rm(this.dir, { recursive: true, force: true });
  }

  async write(path: string, text: string): Promise<void> {
    const file = join(this.dir, path);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text, { mode: text.startsWith("#!") ? 0o700 : 0o600 });
  }

  read(path: string): Promise<string> {
    return readFile(join(this.dir, path), "utf8");
  }

  /** Calls the API with the token, and fails the test unless the response is 2xx. */
  async request(method: string, path: string, body?: unknown): Promise<string> {
    const response = await fetch(this.url + path, {
      method,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert(response.ok, `${method} ${path}: ${text}`);
    return text;
  }

  async call<T>(method: string, path: string, body?: unknown): Promise<T> {
    return JSON.parse((await this.request(method, path, body)) || "null") as T;
  }
}
