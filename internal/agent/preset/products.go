package preset

import "errand/internal/config"

// products lists the presets. The name of a preset is also the name of its program.
func products() []product {
	return []product{{
		name: "claude", title: "Claude Code", reportsCost: true,
		adapter: "claude-agent-acp", install: "npm install -g @agentclientprotocol/claude-agent-acp",
		entry: `
kind: acp
product: claude
command: [claude-agent-acp]`,
		plainEntry: `
kind: command
command: [claude, -p, --output-format, stream-json, --verbose, --include-partial-messages]
output: claude
history: true
effect_args:
  none: [--permission-mode, default, --tools, ""]
  read: [--permission-mode, default, --tools, "Read,Glob,Grep"]
  write: [--permission-mode, acceptEdits, --tools, "Read,Glob,Grep,Edit,Write"]
  full: [--permission-mode, acceptEdits, --allowedTools, Bash]`,
		variables: []string{
			"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL",
			"CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR",
		},
		state: config.PresetState{
			Settings: under(".claude", "settings.json", "CLAUDE.md", "agents", "commands", "output-styles", "plugins", "rules", "skills"),
			Logins:   []string{".claude/.credentials.json"}, Copies: []string{".claude.json"},
			Folders:         map[string]string{"CLAUDE_CONFIG_DIR": ".claude"},
			ProjectSettings: []string{".claude/settings.json", ".claude/settings.local.json", ".mcp.json"},
		},
	}, {
		name: "codex", title: "Codex",
		adapter: "codex-acp", install: "npm install -g @agentclientprotocol/codex-acp",
		entry: `
kind: acp
product: codex
command: [codex-acp]
env:
  INITIAL_AGENT_MODE: read-only # Its default mode edits files unasked, and has a model approve the rest.
  NO_BROWSER: "1"`,
		plainEntry: `
kind: command
command: [codex, exec, --skip-git-repo-check, --json]
output: codex
history: true
effect_args:
  none: [--sandbox, read-only]
  read: [--sandbox, read-only]
  write: [--sandbox, workspace-write]
  full: [--sandbox, workspace-write]`,
		variables: []string{"CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_HOME"},
		state: config.PresetState{
			Settings:        under(".codex", "config.toml", "AGENTS.md", "prompts", "rules", "skills"),
			Logins:          []string{".codex/auth.json"},
			Folders:         map[string]string{"CODEX_HOME": ".codex"},
			ProjectSettings: []string{".codex/config.toml", ".codex/hooks.json"},
			HasOwnSandbox:   true,
		},
	}, {
		name: "gemini", title: "Gemini CLI",
		install: "npm install -g @google/gemini-cli",
		entry: `
kind: acp
product: gemini
command: [gemini, --acp, --approval-mode, default]`,
		variables: []string{
			"GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL",
			"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION",
		},
		state: config.PresetState{
			Settings: under(".gemini", "settings.json", "GEMINI.md", ".env", "commands", "extensions", "policies", "skills"),
			Logins:   []string{".gemini/oauth_creds.json"}, Copies: under(".gemini", "google_accounts.json", "trustedFolders.json"),
			ProjectSettings: []string{".gemini/settings.json"},
			NoTerminalEnv:   map[string]string{"GEMINI_PTY_INFO": "child_process"},
		},
	}, {
		// opencode offers each session the MCP servers of all sessions in the process. That is safe only
		// because a turn with MCP servers is Isolated.
		name: "opencode", title: "opencode", reportsCost: true,
		install: "npm install -g opencode-ai",
		entry: `
kind: acp
product: opencode
command: [opencode, acp]
env:
  # It also opens an HTTP API, which without a password serves anyone on the machine.
  OPENCODE_SERVER_PASSWORD: "` + serverPassword() + `"`,
		variables: []string{
			"OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY",
			"GOOGLE_GENERATIVE_AI_API_KEY", "OPENCODE_CONFIG", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
		},
		state: config.PresetState{
			Settings: under(".config/opencode", "opencode.json", "opencode.jsonc", "config.json", "AGENTS.md",
				"agent", "agents", "command", "commands", "plugin", "plugins", "skill", "skills", "tool", "tools"),
			Logins:        []string{".local/share/opencode/auth.json"},
			Folders:       map[string]string{"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"},
			FileVariables: []string{"OPENCODE_CONFIG"},
			ProjectSettings: append(under(".opencode", "opencode.json", "opencode.jsonc", "plugin/*", "plugins/*", "tool/*", "tools/*"),
				"opencode.json", "opencode.jsonc"),
		},
	}, {
		name: "qwen", title: "Qwen Code",
		install: "npm install -g @qwen-code/qwen-code",
		entry: `
kind: acp
product: qwen
command: [qwen, --acp, --approval-mode, default] # Without the flag its mode is auto.`,
		variables: []string{"DASHSCOPE_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"},
		state: config.PresetState{
			Settings: under(".qwen", "QWEN.md", ".env", "agents", "commands", "extensions", "skills"),
			// Qwen Code rewrites its settings when it starts.
			Logins: []string{".qwen/oauth_creds.json"}, Copies: under(".qwen", "settings.json", "trustedFolders.json"),
			ProjectSettings: []string{".qwen/settings.json"},
			// It takes this lock to open a session, and waits a minute before it removes one that was left.
			Locks: []string{".qwen/extension-store/lock.lock"},
		},
	}, {
		name: "hermes", title: "Hermes",
		entry: "kind: hermes",
	}}
}

// under returns the paths of some entries of a folder.
func under(folder string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, folder+"/"+name)
	}
	return paths
}
