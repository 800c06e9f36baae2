package flow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/text/redact"
)

// expectKind reports whether n exists and has the given kind. It adds a fault if n has another kind.
func (p *parser) expectKind(n *node, kind yamlfile.Kind, what string) bool {
	if n != nil && n.Kind != kind {
		p.addFault(n, "%s must be %s, not %s", what, kind, n.Kind)
	}
	return n != nil && n.Kind == kind
}

// expectText is expectKind for a scalar. It also accepts null and ~, which are then used as text.
func (p *parser) expectText(n *node, what string) bool {
	return n != nil && n.Kind == yamlfile.Null || p.expectKind(n, yamlfile.Scalar, what)
}

// parseOptionalText parses text that may be empty. The text is not a template.
func (p *parser) parseOptionalText(n *node, what string) string {
	if !p.expectText(n, what) {
		return ""
	}
	return n.Text
}

// requireText reports whether n is non-blank text. It adds a fault if n exists and is anything else.
func (p *parser) requireText(n *node, what string) bool {
	if !p.expectText(n, what) {
		return false
	}
	if strings.TrimSpace(n.Text) == "" {
		p.addFault(n, "%s needs a value", what)
		return false
	}
	return true
}

// parseWord parses a name or a setting, which must not contain an expression. It returns "" after a fault.
func (p *parser) parseWord(n *node, what string) string {
	if !p.requireText(n, what) {
		return ""
	}
	if strings.Contains(n.Text, "{{") {
		p.addFault(n, "%s is fixed when the flow is checked, and cannot hold {{ }}", what)
		return ""
	}
	return n.Text
}

// parseLabel parses the name of a case or a lane.
func (p *parser) parseLabel(n *node, what string) string {
	name := p.parseWord(n, what)
	if utf8.RuneCountInString(name) > MaxNameLength || strings.ContainsFunc(name, unicode.IsControl) {
		p.addFault(n, "%s must be one line of at most %d characters", what, MaxNameLength)
	}
	return name
}

func (p *parser) parseChoice(n *node, what string, choices ...string) string {
	word := p.parseWord(n, what)
	if word != "" && !slices.Contains(choices, word) {
		p.addFault(n, "%s cannot be %q%s", what, word, suggestOrList(word, choices))
		return ""
	}
	return word
}

// parseSetting parses the value of one of n's keys. It returns false if the key is missing or invalid.
func parseSetting[T any](p *parser, n *node, key string, read func(string) (T, error)) (value T, ok bool) {
	word := p.parseWord(n.Get(key), key)
	if word == "" {
		return value, false
	}
	value, err := read(word)
	if err != nil {
		p.addFault(n.Get(key), "%s %v", key, err)
	}
	return value, err == nil
}

func (p *parser) parseNumber(n *node, key string, minimum, maximum, fallback int) int {
	number, ok := parseSetting(p, n, key, yamlfile.ParseInt)
	if !ok {
		return fallback
	}
	if number < minimum || number > maximum {
		p.addFault(n.Get(key), "%s must be from %d to %d", key, minimum, maximum)
	}
	return number
}

func (p *parser) parseDuration(n *node, key string, fallback time.Duration) time.Duration {
	length, ok := parseSetting(p, n, key, yamlfile.ParseDuration)
	if !ok {
		return fallback
	}
	if length == 0 && key == "timeout" {
		p.addFault(n.Get(key), "timeout must be more than zero; leave it out for the default")
	}
	return length
}

// SplitRef parses NAME or NAME@VERSION. The version is 0 if ref has none.
func SplitRef(ref string) (name string, version int, err error) {
	name, number, pinned := strings.Cut(ref, "@")
	if err := checkName(name); err != nil {
		return "", 0, err
	}
	if pinned {
		if version, err = strconv.Atoi(number); err != nil || version < 1 || number[0] == '+' {
			return "", 0, fmt.Errorf("%q is not a version; write a number from 1, as in %s@1", redact.Truncate(number, 40), name)
		}
	}
	return name, version, nil
}

func checkName(name string) error {
	isInvalid := func(r rune) bool {
		return r != '-' && r != '_' && !unicode.In(r, unicode.Ll, unicode.Lo, unicode.Lm, unicode.Mn, unicode.Mc, unicode.Nd)
	}
	switch {
	case name == "":
		return errors.New("a flow's name cannot be empty")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return fmt.Errorf("a flow's name has at most %d characters", MaxNameLength)
	case strings.ContainsFunc(name, isInvalid) || name[0] == '-':
		return fmt.Errorf("%q cannot name a flow; use lower-case letters, digits, - and _, with no - at the start", name)
	}
	return nil
}

// isID reports whether name matches [a-z][a-z0-9_]* and is at most MaxNameLength long.
func isID(name string) bool {
	return config.IsVariableName(name) && name[0] != '_' && name == strings.ToLower(name) && len(name) <= MaxNameLength
}
