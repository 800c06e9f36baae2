package agent_test

import (
	"os"
	"path/filepath"
	"strings"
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

func TestPlainText(t *testing.T) {
	for _, prompt := range []string{"/logout", " \n$extensions list"} {
		got := agent.PlainText(prompt)
		if _, ok := agent.CommandName(got); ok || !strings.HasSuffix(got, prompt) {
			t.Errorf("%q became %q", prompt, got)
		}
	}
	if got := agent.PlainText(" $5 a/b"); got != " $5 a/b" {
		t.Errorf("an ordinary prompt became %q", got)
	}
}

func TestEscapeMentions(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Notes.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`\@notes.txt#L1, and` + "\n" + `\@Notes.txt!`, `看。\@Notes.txt`, `\@.env \@~/x \@"a b" \@x/../../y \@server:resource`, `x\@` + dir,
		`@alice: mail a@b.com or git@host:repo about @types/node @ noon @@say`,
	} {
		text := strings.ReplaceAll(want, `\@`, "@")
		if got := agent.EscapeMentions(text, dir); got != want || agent.EscapeMentions(got, dir) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
