package acptest

import (
	"strconv"
	"strings"
	"unicode"
)

type directive struct {
	name string
	args []string
}

func parse(prompt string) []directive {
	var script []directive
	for line := range strings.Lines(prompt) {
		start := strings.Index(line, "@@")
		if start < 0 {
			continue
		}
		for rest := line[start:]; rest != ""; rest = strings.TrimSpace(rest) {
			name, starts := strings.CutPrefix(rest, "@@")
			var word string
			word, rest = nextWord(name)
			if starts {
				script = append(script, directive{name: word})
			} else {
				last := &script[len(script)-1]
				last.args = append(last.args, word)
			}
		}
	}
	return script
}

// nextWord reads up to a space, or to the end of a quoted string, as in command="go test".
func nextWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, func(r rune) bool { return r == '"' || unicode.IsSpace(r) })
	if end < 0 {
		return text, ""
	}
	if text[end] != '"' {
		return text[:end], text[end:]
	}
	quoted, err := strconv.QuotedPrefix(text[end:])
	require(err == nil, "a bad string in the prompt: %.80s", text)
	unquoted, _ := strconv.Unquote(quoted)
	return text[:end] + unquoted, text[end+len(quoted):]
}

// arg returns argument i, or "" if it is missing.
func (d directive) arg(i int) string {
	if i < len(d.args) {
		return d.args[i]
	}
	return ""
}

func (d directive) number(i int) int {
	n, err := strconv.Atoi(d.arg(i))
	require(err == nil, "@@%s needs a number: %v", d.name, err)
	return n
}

func (d directive) option(name string) string {
	for _, arg := range d.args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
	}
	return ""
}
