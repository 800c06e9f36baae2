package config_test

import (
	"path/filepath"
	"testing"

	"errand/internal/config"
)

func TestMCPEntriesOfOtherTools(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "My Tools", "server")
	c := mustLoad(t, `
agents: {a: {kind: echo, tools: [files, old]}}
mcp:
  "files": {
    "type": "stdio",
    "command": "npx",
    "args": ["-y", "server-files", "a b", 8080],
    "env": {"KEY": "${env:T_PASTED}"},
    "cwd": "work",
    "disabled": false,
    "autoApprove": []
  }
  spaced: {command: '`+program+`', args: []}
  split: {command: npx -y, args: [server]}
  listed: {type: local, command: [server, --stdio], environment: {A: b}, enabled: true}
  remote: {type: streamableHttp, serverUrl: "https://example.com/mcp", headers: {X-Key: abcdefgh}}
  old: {command: server, disabled: true}
`, "T_PASTED=value")
	equal(t, c.MCP, map[string]*config.MCPServer{
		"files":  {Command: config.Command{"npx", "-y", "server-files", "a b", "8080"}, Env: config.Env{"KEY": "value"}, Dir: filepath.Join(c.Workspace, "work")},
		"spaced": {Command: config.Command{program}},
		"split":  {Command: config.Command{"npx", "-y", "server"}},
		"listed": {Command: config.Command{"server", "--stdio"}, Env: config.Env{"A": "b"}},
		"remote": {URL: "https://example.com/mcp", Headers: map[string]config.Secret{"X-Key": "abcdefgh"}},
	})
	equal(t, c.Agents["a"].Tools, []string{"files"})
}

func TestMCPEntriesThatCannotWork(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]string{
		`{type: sse, url: "http://a/sse"}`:       "streamable HTTP",
		`{type: http, command: x}`:               "needs a url",
		`{type: stdio, url: "http://a"}`:         "needs a command",
		`{url: "http://a", args: [x]}`:           "only for a command",
		`{url: "http://a", httpUrl: "http://b"}`: "keep one",
		`{args: [x]}`:                            "either command or url",
		`{command: x, alwaysAllow: [read]}`:      `"s_TOOL"`,
	} {
		expectOneFault(t, "mcp: {s: "+entry+"}", want)
	}
}
