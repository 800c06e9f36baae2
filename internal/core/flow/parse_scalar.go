package flow

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"errand/internal/config/yamlfile"
)

// is reports whether n is there and of this kind, and faults one of another kind.
func (p *parser) is(n *node, kind yamlfile.Kind, what string) bool {
	if n != nil && n.Kind != kind {
		p.fault(n, "%s must be %s, not %s", what, kind, n.Kind)
	}
	return n != nil && n.Kind == kind
}

// isText is like is, for a value that is taken as typed, even if it looks like null.
func (p *parser) isText(n *node, what string) bool {
	return n != nil && n.Kind == yamlfile.Null || p.is(n, yamlfile.Scalar, what)
}

// prose reads text that may be empty and holds no expression.
func (p *parser) prose(n *node, what string) string {
	if !p.isText(n, what) {
		return ""
	}
	return n.Text
}

// filled reports whether n is text that is not blank, and faults any other.
func (p *parser) filled(n *node, what string) bool {
	if !p.isText(n, what) {
		return false
	}
	if strings.TrimSpace(n.Text) == "" {
		p.fault(n, "%s needs a value", what)
		return false
	}
	return true
}

// word reads a name or a setting. It is empty after a fault.
func (p *parser) word(n *node, what string) string {
	if !p.filled(n, what) {
		return ""
	}
	if strings.Contains(n.Text, "{{") {
		p.fault(n, "%s is fixed when the flow is checked, and cannot hold {{ }}", what)
		return ""
	}
	return n.Text
}

// label reads the name of a case or a lane.
func (p *parser) label(n *node, what string) string {
	name := p.word(n, what)
	if utf8.RuneCountInString(name) > MaxNameLength || strings.ContainsFunc(name, unicode.IsControl) {
		p.fault(n, "%s must be one line of at most %d characters", what, MaxNameLength)
	}
	return name
}

func (p *parser) choice(n *node, what string, choices ...string) string {
	word := p.word(n, what)
	if word != "" && !slices.Contains(choices, word) {
		p.fault(n, "%s cannot be %q%s", what, word, hint(word, choices))
		return ""
	}
	return word
}

// setting reads the value of one of n's keys, and reports whether there is a good one.
func setting[T any](p *parser, n *node, key string, read func(string) (T, error)) (value T, ok bool) {
	word := p.word(n.Get(key), key)
	if word == "" {
		return value, false
	}
	value, err := read(word)
	if err != nil {
		p.fault(n.Get(key), "%s %v", key, err)
	}
	return value, err == nil
}

func (p *parser) number(n *node, key string, least, most, otherwise int) int {
	number, ok := setting(p, n, key, yamlfile.ParseInt)
	if !ok {
		return otherwise
	}
	if number < least || number > most {
		p.fault(n.Get(key), "%s must be from %d to %d", key, least, most)
	}
	return number
}

func (p *parser) duration(n *node, key string, otherwise time.Duration) time.Duration {
	length, ok := setting(p, n, key, yamlfile.ParseDuration)
	if !ok {
		return otherwise
	}
	if length == 0 && key == "timeout" {
		p.fault(n.Get(key), "timeout must be more than zero; leave it out for the default")
	}
	return length
}

// isVariable reports whether name matches [A-Za-z_][A-Za-z0-9_]*.
func isVariable(name string) bool {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	return name != "" && !strings.ContainsFunc(name, odd) && !unicode.IsDigit(rune(name[0]))
}

// isID reports whether name matches [a-z][a-z0-9_]*, and is not too long.
func isID(name string) bool {
	return isVariable(name) && name[0] != '_' && name == strings.ToLower(name) && len(name) <= MaxNameLength
}
