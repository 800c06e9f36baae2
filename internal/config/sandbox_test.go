package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/config"
)

func TestSandboxSettingsAddUp(t *testing.T) {
	t.Parallel()
	c := mustLoad(t, `
sandbox: {read: shared, network: [Example.COM, "*.example.org:443"]}
agents:
  plain: {kind: echo}
  wider: {kind: echo, sandbox: {read: [more], write: cache, network: all}}
  closed: {kind: echo, sandbox: {network: []}}
  free: {kind: echo, sandbox: Off}
`, "")
	in := func(name string) string { return filepath.Join(c.Workspace, name) }
	merged := func(agent string) config.Sandbox { return c.Sandbox.Merge(c.Agents[agent].Sandbox) }
	equal(t, merged("plain"), config.Sandbox{Read: []string{in("shared")}, Network: []string{"example.com", "*.example.org:443"}})
	equal(t, merged("wider"), config.Sandbox{Read: []string{in("shared"), in("more")}, Write: []string{in("cache")}, Network: []string{"all"}})
	equal(t, merged("closed").Network, []string{"none"})
	equal(t, merged("free").Off, true)
}

func TestBadSandboxSettingsAreRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"strict":                           "takes off, on, or the keys",
		"{raed: x}":                        "read",
		"{network: off}":                   "network takes all, none, or hosts",
		"{network: [none, example.com]}":   "not a mixture",
		"{network: 'https://example.com'}": "network takes all, none, or hosts",
		"{network: 'example.com:70000'}":   "from 1 to 65535",
		"{read: [" + strings.Repeat("a, ", config.MaxSandboxItems) + "a]}": "limit of 200",
	} {
		if _, err := load(t, "sandbox: "+text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}
