package agent_test

import (
	"testing"

	"errand/internal/agent"
)

func TestCommandName(t *testing.T) {
	for prompt, want := range map[string]string{
		"/logout":                 "logout",
		"/plugin install x":       "plugin",
		" \n\t/compact\nnow":      "compact",
		"\uFEFF\u3000\u00A0/init": "init",
		"/ logout":                "logout",
		"$extensions list":        "extensions",
		"$ restore":               "restore",
		"/compact/../logout":      "compact/../logout",
		"/":                       "",
	} {
		if got, ok := agent.CommandName(prompt); !ok || got != want {
			t.Errorf("%q: got %q, %v", prompt, got, ok)
		}
	}
	for _, prompt := range []string{"", "  ", "hello /logout", "a\n/logout", "$5 is the price", "$"} {
		if got, ok := agent.CommandName(prompt); ok {
			t.Errorf("%q: got %q", prompt, got)
		}
	}
}
