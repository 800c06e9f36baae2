import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { promisify } from "node:util";

const command = ["sh", "-c", `p=$(cat); echo '~~~'; printf '%s\\n' "$p" | sed '$d'; echo '~~~'; eval "$(printf '%s\\n' "$p" | tail -1)"`];

/** The agent `shell` prints a prompt without its last line, in a code block, and then runs that line as a script. */
export const shellAgent = `agents:\n  shell: ${JSON.stringify({ kind: "command", command, dir: "agent", effects: ["read", "write", "command"] })}\n`;

/** Makes a repository whose first commit has what a script writes. Returns a config with it as the default project. */
export async function withProject(t: TestContext, script: string) {
  const repo = await mkdtemp(join(tmpdir(), "errand-repo-"));
  t.after(() => rm(repo, { recursive: true, force: true }));
  const shell = async (text: string) => (await promisify(execFile)("sh", ["-ec", text], { cwd: repo, env: { PATH: "/usr/bin:/bin", HOME: repo } })).stdout;
  await shell(`git init -q -b main\n${script}\ngit add -A; git -c user.name=A -c user.email=a@example.com commit -qm Begin`);
  return { repo, shell, config: `project: shop\nprojects: {shop: ${JSON.stringify({ repo })}}\n${shellAgent}` };
}
