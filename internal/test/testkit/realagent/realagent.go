// Package realagent sets up third-party agents, and a scripted model for them to call.
//
// By default the agents report usage and check for updates. So they can be used only inside outside.Isolate,
// with a fresh home and a dummy key.
package realagent

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"errand/internal/test/testkit/outside"
)

const openCodeConfig = `{
  "autoupdate": false,
  "share": "disabled",
  "model": "local/scripted",
  "small_model": "local/scripted",
  "enabled_providers": ["local"],
  "provider": {
    "local": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": %q, "apiKey": "dummy"},
      "models": {"scripted": {
        "tool_call": true, "limit": {"context": 128000, "output": 4096}, "cost": {"input": 1, "cache_read": 1, "output": 10}
      }, "other": {"tool_call": true, "variants": {"high": {"reasoningEffort": "high"}}, "limit": {"context": 128000, "output": 4096}}}
    }
  }
}`

// OpenCode returns the command and the complete environment that run opencode as an ACP agent, with the model
// at modelURL. Sessions are stored under HOME, so reuse the environment to restore them. The agent asks
// before it writes a file or runs a command.
func OpenCode(t testing.TB, modelURL string) (command []string, env map[string]string) {
	t.Helper()
	env = environment(t, map[string]string{
		"OPENCODE_DISABLE_AUTOUPDATE":      "1",
		"OPENCODE_DISABLE_CLAUDE_CODE":     "1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD":    "1",
		"OPENCODE_DISABLE_MODELS_FETCH":    "1",
		"OPENCODE_PERMISSION":              `{"edit": "ask", "bash": "ask"}`,
		"OPENCODE_PURE":                    "1",
		"OPENCODE_SERVER_PASSWORD":         rand.Text(), // protects the HTTP API that opencode also serves
		"npm_config_offline":               "true",
	})
	writeFile(t, filepath.Join(env["HOME"], ".config/opencode/opencode.json"), fmt.Sprintf(openCodeConfig, modelURL+"/v1"))
	return []string{filepath.Join(outside.NodeModules(t), "opencode-linux-x64/bin/opencode"), "acp"}, env
}

const geminiSettings = `{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "telemetry": {"enabled": false}
}`

// Gemini is like OpenCode, for Gemini CLI.
func Gemini(t testing.TB, modelURL string) (command []string, env map[string]string) {
	t.Helper()
	env = environment(t, map[string]string{
		"GEMINI_API_KEY":             "dummy-" + rand.Text(), // Random, so that masking the key changes no other text.
		"GEMINI_CLI_NO_RELAUNCH":     "true",
		"GEMINI_CLI_TRUST_WORKSPACE": "true",
		"GOOGLE_GEMINI_BASE_URL":     modelURL,
	})
	writeFile(t, filepath.Join(env["HOME"], ".gemini/settings.json"), geminiSettings)
	return []string{filepath.Join(outside.NodeModules(t), ".bin/gemini"), "--acp", "-m", "gemini-2.5-flash"}, env
}

const codexConfig = `model = "scripted"
model_provider = "local"
check_for_update_on_startup = false
web_search = "disabled"
cli_auth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, apps = false}

[model_providers.local]
name = "local"
base_url = %q
env_key = "LOCAL_KEY"
wire_api = "responses"
`

// Codex is like OpenCode, for Codex behind its ACP adapter. It writes files by running commands.
func Codex(t testing.TB, modelURL string) (command []string, env map[string]string) {
	t.Helper()
	env = environment(t, map[string]string{
		"INITIAL_AGENT_MODE": "read-only",
		"LOCAL_KEY":          "dummy-" + rand.Text(),
		"NO_BROWSER":         "1",
	})
	writeFile(t, filepath.Join(env["HOME"], ".codex/config.toml"), fmt.Sprintf(codexConfig, modelURL+"/v1"))
	return []string{outside.Node(t), filepath.Join(outside.NodeModules(t), "@agentclientprotocol/codex-acp/dist/index.js")}, env
}

// Claude is like OpenCode, for Claude Code behind its ACP adapter. It has no settings file, and so
// starts in a mode in which it asks for nothing.
func Claude(t testing.TB, modelURL string) (command []string, env map[string]string) {
	t.Helper()
	env = environment(t, map[string]string{
		"ANTHROPIC_API_KEY":                        "dummy-" + rand.Text(),
		"ANTHROPIC_BASE_URL":                       modelURL,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION":     "false",
		"DISABLE_AUTOUPDATER":                      "1",
		"DISABLE_ERROR_REPORTING":                  "1",
		"DISABLE_TELEMETRY":                        "1",
		"ENABLE_TOOL_SEARCH":                       "false",
	})
	return []string{outside.Node(t), filepath.Join(outside.NodeModules(t), "@agentclientprotocol/claude-agent-acp/dist/index.js")}, env
}

// Qwen is like Claude, for Qwen Code.
func Qwen(t testing.TB, modelURL string) (command []string, env map[string]string) {
	t.Helper()
	env = environment(t, map[string]string{
		"OPENAI_API_KEY":                "dummy-" + rand.Text(),
		"OPENAI_BASE_URL":               modelURL + "/v1",
		"OPENAI_MODEL":                  "scripted",
		"QWEN_CODE_DISABLE_PRECONNECT":  "1",
		"QWEN_CODE_NO_RELAUNCH":         "true",
		"QWEN_DISABLE_AUTO_TITLE":       "1",
		"QWEN_USAGE_STATISTICS_ENABLED": "false",
	})
	return []string{outside.Node(t), filepath.Join(outside.NodeModules(t), "@qwen-code/qwen-code/cli-entry.js"), "--acp"}, env
}

// WriteHomeFile writes a file under the HOME of a recipe's environment, such as the user's own settings.
func WriteHomeFile(t testing.TB, env map[string]string, name, content string) {
	t.Helper()
	writeFile(t, filepath.Join(env["HOME"], name), content)
}

// environment returns the variables that every agent gets, plus the given variables.
func environment(t testing.TB, own map[string]string) map[string]string {
	t.Helper()
	outside.RequireIsolation(t)
	env := map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true",
		"DO_NOT_TRACK":              "1",
		"HOME":                      t.TempDir(),
		"LANG":                      "C.UTF-8",
		"METADATA_SERVER_DETECTION": "none",
		"PATH":                      filepath.Dir(outside.Node(t)) + ":/usr/bin:/bin",
		"TMPDIR":                    t.TempDir(),
	}
	maps.Copy(env, own)
	return env
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
