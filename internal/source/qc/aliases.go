package qc

import (
	"cmp"
	"strconv"
	"strings"
)

// minID is the length of the shortest id that gets an alias. Shorter ones occur in ordinary text.
const minID = 3

// aliases stand in for the ids of people and chats, so that a transcript still shows who is who.
type aliases map[string]string

// learn finds the ids that text has in fields such as sender and user_id.
func (a aliases) learn(text string) {
	for _, match := range compiled().person.FindAllStringSubmatch(text, -1) {
		switch id := match[1]; {
		case len(id) < minID, a[id] != "", id == "null", id == "true", id == "false":
		case strings.Trim(id, "0123456789") == "": // it stays a number, so that JSON stays JSON
			a[id] = strconv.Itoa(900001 + len(a))
		default:
			a[id] = "user-" + strconv.Itoa(1+len(a))
		}
	}
}

// replace changes each id wherever it is a whole word.
func (a aliases) replace(text string) string {
	if len(a) == 0 {
		return text
	}
	return compiled().word.ReplaceAllStringFunc(text, func(word string) string { return cmp.Or(a[word], word) })
}
