package agent

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// CommandName returns the name of the agent's own command that a prompt would run, such as
// "compact" for "/compact now". It reports false for a prompt that no agent reads as a command.
//
// Agents skip blanks before and after the slash. Some also accept "$" in place of the slash,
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

// PlainText returns the prompt, changed if necessary so that no agent runs it as a command.
func PlainText(prompt string) string {
	if _, ok := CommandName(prompt); ok {
		return "Message:\n" + prompt
	}
	return prompt
}

// EscapeMentions puts a backslash before each "@" that could name a file, with dir as the working
// folder. Some agents send such a file to the model without asking for permission.
// Other uses, such as "@alice" or an e-mail address, are not changed.
func EscapeMentions(text, dir string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	entries, _ := os.ReadDir(dir) // If Errand cannot list the folder, neither can the agent.
	names := map[string]bool{}
	for _, entry := range entries {
		names[strings.ToLower(entry.Name())] = true
	}
	var escaped strings.Builder
	previous := ' '
	for i, r := range text {
		startsWord := isBlank(previous) || previous > unicode.MaxASCII && unicode.IsPunct(previous)
		// Some agents also take an absolute path in the middle of a word.
		if r == '@' && previous != '\\' && (filepath.IsAbs(text[i+1:]) || startsWord && mayNameFile(text[i+1:], names)) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
		previous = r
	}
	return escaped.String()
}

// maxMention is the length in bytes above which a mention is escaped without a closer look.
const maxMention = 1024

// mayNameFile reports whether text starts with what may be the name of a file or of an MCP
// resource. names are the entries of the working folder, in lower case.
func mayNameFile(text string, names map[string]bool) bool {
	word := text[:min(len(text), maxMention)]
	if end := strings.IndexAny(word, " \t\r\n"); end >= 0 {
		word = word[:end]
	}
	if len(word) == maxMention || strings.IndexAny(word, `"./\~`) == 0 || strings.Contains(word, "..") ||
		strings.Contains(strings.TrimRight(word, ":"), ":") {
		return true
	}
	word = strings.ToLower(word)
	for end := range len(word) {
		if names[word[:end+1]] {
			return true
		}
	}
	return false
}
