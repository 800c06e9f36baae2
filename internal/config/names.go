package config

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxNameLength is the maximum number of characters in the name of an agent, a channel, a schedule or a node.
const MaxNameLength = 64

// checkSectionNames checks that the names in a section are safe to use in paths, URLs and chat commands.
func (d *decoder) checkSectionNames(section string) {
	for _, e := range d.root.EntriesOf(section) {
		if !ValidName(e.Key.Text) {
			d.addFault(e.Key, "a name under %s must be 1 to %d letters, digits, - and _", section, MaxNameLength)
		}
	}
}

// ValidName reports whether name is valid for an agent, a channel or a schedule.
func ValidName(name string) bool {
	isInvalid := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && r != '-' && r != '_'
	}
	return name != "" && !strings.ContainsFunc(name, isInvalid) && utf8.RuneCountInString(name) <= MaxNameLength
}
