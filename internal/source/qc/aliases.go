package qc

import (
	"cmp"
	"strconv"
	"strings"
)

// minIDLength is the length of the shortest id that gets an alias. Shorter ids also occur in ordinary text.
const minIDLength = 3

// aliases maps the ids of people and chats to placeholders. A redacted transcript then still shows who wrote
// what.
type aliases map[string]string

// collect assigns an alias to each id that text has in a field such as sender or user_id.
func (a aliases) collect(text string) {
	for _, match := range compiledPatterns().person.FindAllStringSubmatch(text, -1) {
		switch id := match[1]; {
		case len(id) < minIDLength, a[id] != "", id == "null", id == "true", id == "false":
		case strings.Trim(id, "0123456789") == "": // A numeric id gets a numeric alias, so that JSON stays valid.
			a[id] = strconv.Itoa(900001 + len(a))
		default:
			a[id] = "user-" + strconv.Itoa(1+len(a))
		}
	}
}

// replace replaces each id that appears as a whole word with its alias.
func (a aliases) replace(text string) string {
	if len(a) == 0 {
		return text
	}
	return compiledPatterns().word.ReplaceAllStringFunc(text, func(word string) string { return cmp.Or(a[word], word) })
}
