package agent

import (
	"strings"
	"unicode"
)

// CommandName returns the name of the agent's own command that a prompt would run, such as
// "compact" for "/compact now". It reports false for a prompt that no agent reads as a command.
//
// Agents skip blanks before and after the slash. Gemini CLI also accepts "$" in place of the slash,
// but a price such as "$5" names no command.
func CommandName(prompt string) (name string, ok bool) {
	prompt = strings.TrimLeftFunc(prompt, isBlank)
	if prompt == "" || prompt[0] != '/' && prompt[0] != '$' {
		return "", false
	}
	name = strings.TrimLeftFunc(prompt[1:], isBlank)
	if end := strings.IndexFunc(name, isBlank); end >= 0 {
		name = name[:end]
	}
	if prompt[0] == '$' && strings.IndexFunc(name, unicode.IsLetter) != 0 {
		return "", false
	}
	return name, true
}

// isBlank reports whether an agent may trim r. JavaScript also trims U+FEFF, and Python trims the
// control characters U+001C to U+001F.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF' }
