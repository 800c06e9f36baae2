import { fileURLToPath } from "node:url";

export type ScriptAction =
  | { say: string }
  | { think: string }
  /** Lists one command of the agent's own. */
  | { offer: string }
  /** Says this shortly after the turn has ended. It must be the last action. */
  | { later: string }
  /** A tool call. If it has a command, the agent asks for permission. `durationMs` is how long the call takes. */
  | { tool: string; result: string; command?: string; durationMs?: number }
  /** Asks for permission to replace a file's text. */
  | { edit: string; before: string; after: string }
  /** Asks for one or more of the choices, and says the answer. */
  | { ask: string; choices: string[]; multiple?: boolean }
  /** Waits until this file exists in the agent's folder. */
  | { until: string };

/**
 * Returns a workspace whose agent `coder` performs the first script whose key occurs in the prompt. Callers can append
 * more agents to the config. `settings` are more keys of the agent.
 */
export function withCoder(scripts: Record<string, ScriptAction[]>, settings: object = {}): { config: string; files: Record<string, string> } {
  const command = [process.execPath, fileURLToPath(new URL("scripted-agent.ts", import.meta.url))];
  return { config: `agents:\n  coder: ${JSON.stringify({ kind: "acp", dir: "agent", command, ...settings })}\n`, files: { "agent/script.json": JSON.stringify(scripts) } };
}
