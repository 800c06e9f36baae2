package run

import (
	"regexp"
	"strings"

	"errand/internal/core/message"
)

// issuePattern matches a chat on a forge, such as ann/shop#12. Its slashes do not start a thread.
var issuePattern = regexp.MustCompile(`^[^#!]+[#!][0-9]+`)

// ParseAddress parses CHANNEL/CHAT or CHANNEL/CHAT/THREAD. A slash in a chat's id is written %2F. ok is false if
// the chat is missing.
func ParseAddress(address string) (d Destination, ok bool) {
	channel, rest, _ := strings.Cut(strings.TrimSpace(address), "/")
	issue := issuePattern.FindString(rest)
	chat, thread, _ := strings.Cut(rest[len(issue):], "/")
	chat = strings.ReplaceAll(issue+chat, "%2F", "/")
	return Destination{Channel: channel, Address: message.Address{Chat: chat, Thread: thread}}, chat != ""
}

// String returns the address that ParseAddress reads.
func (d Destination) String() string {
	issue := issuePattern.FindString(d.Chat)
	address := d.Channel + "/" + issue + strings.ReplaceAll(d.Chat[len(issue):], "/", "%2F")
	if d.Thread != "" {
		address += "/" + d.Thread
	}
	return address
}
