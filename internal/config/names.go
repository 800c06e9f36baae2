package config

import "unicode"

// MaxNameLength is the maximum number of characters in the name of an agent, a channel, a schedule or a node.
const MaxNameLength = 64

// checkSectionNames checks that the names in a section are safe to use in paths, URLs and chat commands.
func (d *decoder) checkSectionNames(section string) {
	names := d.root.Get(section)
	if names == nil {
		return
	}
	for _, e := range names.Entries {
		if !ValidName(e.Key.Text) {
			d.addFault(e.Key, "a name under %s must be 1 to %d letters, digits, - and _", section, MaxNameLength)
		}
	}
}

// ValidName reports whether name is valid for an agent, a channel or a schedule.
func ValidName(name string) bool {
	length := 0
	for _, r := range name {
		if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && r != '-' && r != '_' {
			return false
		}
		length++
	}
	return length >= 1 && length <= MaxNameLength
}
