package discordtest

import (
	"regexp"
	"strings"
)

// A rule matches one kind of markup. The pattern's first group is the whole markup, and the second group is
// the text inside it.
type rule struct {
	first   byte
	pattern *regexp.Regexp
	effect  effect
}

type effect int

const (
	literal effect = iota // the text is shown as it is
	styled                // the text may have markup of its own
	trigger               // markup that an agent's answer must never activate
)

func newRule(first byte, e effect, pattern string) rule {
	return rule{first, regexp.MustCompile(`(?s)^` + strings.ReplaceAll(pattern, "´", "`")), e}
}

// rules are tried in order at each position, as Discord's clients do. Unlike Markdown, there are no fences
// longer than three backticks and no escapes in links, and the characters around an asterisk do not matter.
var rules = []rule{
	newRule('\\', literal, `(\\([^0-9A-Za-z\s]))`),
	newRule('`', literal, `(´´´(?:[\w+.#-]+\n)?\n*([^\n].*?)\n*´´´)`),
	newRule('`', literal, `(´´(.*?[^´])´´)(?:[^´]|$)`),
	newRule('`', literal, `(´(.*?[^´])´)(?:[^´]|$)`),
	newRule('<', literal, `(<([^: >]+:/[^ >]+)>)`),
	newRule('<', trigger, `(<(@[!&]?\d+|#\d+|/[\w -]+:\d+|a?:\w+:\d+|t:-?\d+(?::\w)?|id:[\w:-]+)>)`),
	newRule('h', literal, `((https?://[^\s<]+[^<.,:;"')\]\s]))`),
	newRule('[', styled, `(\[([^\]]*)\]\(<?https?://[^\s)]*\))`),
	newRule('*', styled, `(\*\*((?:\\.|[^\\])+?)\*\*)(?:[^*]|$)`),
	newRule('*', styled, `(\*((?:\*\*|\\.|[^\s*\\])(?:\*\*|\\.|\s+(?:\*\*|\\.|[^\s*\\])|[^\s*\\])*?)\*)(?:[^*]|$)`),
	newRule('~', styled, `(~~(.+?)~~)(?:[^_]|$)`),
	newRule('_', trigger, `(__((?:\\.|[^\\])+?)__)`),
	newRule('_', styled, `(_((?:__|\\.|[^\\_])+?)_)\b`),
	newRule('|', trigger, `(\|\|(.+?)\|\|)`),
	newRule('@', trigger, `(@(everyone|here))`),
	newRule(':', trigger, `(:([\w+-]+):)`),
}

var lineMarkup = regexp.MustCompile(`^ *(?:>>> |> |#{1,3} |-# |[-*] |\d+\. )`)

// Display returns the text that people see for a message's content. It also returns the markup that does more
// than style or quote text: mentions, tags, emoji, spoilers, headings and lists.
func Display(content string) (text string, triggered []string) {
	var d display
	d.read(content, true)
	return strings.ReplaceAll(d.text.String(), "\u200b", ""), d.triggered
}

type display struct {
	text      strings.Builder
	triggered []string
}

func (d *display) read(s string, mayQuote bool) {
	for i := 0; i < len(s); {
		if i == 0 || s[i-1] == '\n' {
			if mayQuote && strings.HasPrefix(s[i:], "> ") {
				i += d.quote(s[i:])
				continue
			}
			if markup := lineMarkup.FindString(s[i:]); markup != "" {
				d.triggered = append(d.triggered, markup)
			}
		}
		i += d.inline(s[i:])
	}
}

// quote renders the block quote at the start of s, and returns its length.
func (d *display) quote(s string) (length int) {
	var inner strings.Builder
	for line := range strings.Lines(s) {
		rest, quoted := strings.CutPrefix(line, "> ")
		if !quoted {
			break
		}
		inner.WriteString(rest)
		length += len(line)
	}
	d.read(inner.String(), false)
	return length
}

func (d *display) inline(s string) (length int) {
	for _, r := range rules {
		if r.first != s[0] {
			continue
		}
		match := r.pattern.FindStringSubmatch(s)
		switch {
		case match == nil:
			continue
		case r.effect == styled:
			d.read(match[2], false)
		case r.effect == trigger:
			d.triggered = append(d.triggered, match[1])
		default:
			d.text.WriteString(match[2])
		}
		return len(match[1])
	}
	d.text.WriteByte(s[0])
	return 1
}
