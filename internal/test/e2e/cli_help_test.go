package e2e

import (
	"strings"
	"testing"
)

func TestUnknownCommandsFailWithASuggestion(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	for args, suggestion := range map[string]string{
		"foo":               "choose from acp, answer, ask, ",
		"sevre":             `did you mean "serve"?`,
		"sevre --help":      `did you mean "serve"?`,
		"help foo":          "choose from acp, answer, ask, ",
		"help sevre":        `did you mean "serve"?`,
		"help flow chek":    `did you mean "check"?`,
		"help serve foo":    "it has no subcommands",
		"completion foo":    "choose from bash, fish, powershell, zsh",
		"flow chek a.yaml":  `did you mean "check"?`,
		"flow chek --help":  `did you mean "check"?`,
		"schedule ad --at":  `did you mean "add"?`,
		"pair foo":          "choose from approve, list, revoke",
		"qc foo":            "choose from check, run",
		"service instal -h": `did you mean "install"?`,
	} {
		t.Run(args, func(t *testing.T) {
			p := f.start(strings.Fields(args)...)
			wantEqual(t, "the exit code", p.wait(), 2)
			wantEqual(t, "stdout", p.stdout.String(), "")
			wantContains(t, p.stderr.String(), "unknown command", suggestion)
		})
	}
}

func TestHelpSucceeds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	for _, args := range []string{"", "help", "flow", "help flow check", "flow check a.yaml --help", "completion", "help help"} {
		stdout, _ := f.run(0, strings.Fields(args)...)
		wantContains(t, stdout, "Usage:")
	}
	stdout, _ := f.run(0, "completion", "bash")
	wantContains(t, stdout, "__start_errand")
}
