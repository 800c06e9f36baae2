package config

import (
	"regexp"
	"strings"
	"unicode"

	"errand/internal/config/yamlfile"
)

// Characters that people type in place of YAML's comma and brackets.
const (
	wrongSeparators = "，、；"
	wrongBrackets   = "【［（「"
)

var (
	// joinedPatterns matches a separator inside the program's name, or between a star and another program's name.
	joinedPatterns = regexp.MustCompile(`^[^\s*]*[,;` + wrongSeparators + `]|\*\s*[,;` + wrongSeparators + `]\s*\*?[\pL/.]`)
	// notAProgram matches list syntax at the start of a pattern, and the forms Bash(rm *) and rm:* of other tools.
	notAProgram = regexp.MustCompile(`^-|^[^\s*]*([(\[` + wrongBrackets + `]|:\*$)`)
)

// checkItems refuses each item of a list of strings that is probably a mistyped list. YAML reads "a, b" without
// brackets as one value, and a rule with that value would silently match nothing. The kind is the field's items tag.
func (d *decoder) checkItems(p property, kind string, items []string) {
	bare := p.value.Kind != yamlfile.List
	for i := range items {
		item := &items[i]
		switch kind {
		case "arguments":
			if bare && (strings.ContainsAny(*item, " \t\n"+wrongSeparators+wrongBrackets) || strings.Contains(*item, ",-")) {
				d.failField(item, "this would be read as one argument; list arguments in brackets with ordinary commas, as in [--mode, plan]")
			}
		case "paths":
			if *item == "" || bare && strings.ContainsAny(*item, ",;"+wrongSeparators+wrongBrackets) {
				d.failField(item, "this would be read as one path; list paths in brackets with ordinary commas, as in [~/.npmrc, /srv/data]")
			}
		case "patterns":
			*item = strings.TrimSpace(*item)
			if problem := patternProblem(*item, d.fieldNodes[item], bare); problem != "" {
				d.failField(item, "%s", problem)
			}
		default:
			d.checkListedName(p.name, item)
		}
	}
}

// checkListedName trims one item of a list of names or ids, and refuses it if it is empty or holds several.
func (d *decoder) checkListedName(key string, name *string) {
	*name = strings.TrimSpace(*name)
	switch {
	case *name == "":
		d.failField(name, "an item of %s is empty; fill it in or remove it", key)
	case strings.ContainsAny(*name, ",;|"+wrongSeparators+wrongBrackets), strings.ContainsFunc(*name, unicode.IsSpace),
		strings.HasPrefix(*name, "[") && strings.HasSuffix(*name, "]"):
		d.failField(name, "this would be read as one item; write %s in brackets with ordinary commas, as in [a, b]", key)
	}
}

// patternProblem returns what is wrong with a command or tool pattern, or "". A pattern may contain a real
// separator, but then the file must show that it is one pattern: in quotes, inside a list. Bare means that it is not in a list.
func patternProblem(pattern string, n *yamlfile.Node, bare bool) string {
	const howToList = `list patterns in brackets with ordinary commas, each in quotes, as in ["sudo *", "rm *"]`
	explicit := n.Quoted && !bare
	switch {
	case pattern == "":
		return "this pattern is empty; fill it in or remove it"
	case strings.Contains(pattern, "＊"):
		return "this pattern has a full-width star (＊); type *"
	case joinedPatterns.MatchString(pattern):
		return "this looks like several patterns in one, which would match none of them; " + howToList
	case strings.Contains(pattern, "\n"), n.Multiline, bare && strings.Contains(pattern, "* "),
		!explicit && strings.ContainsAny(pattern, ",;|"+wrongSeparators):
		return "this would be read as one pattern; " + howToList
	case notAProgram.MatchString(pattern):
		return "a pattern starts with a program's name or with *; " + howToList
	}
	return ""
}
