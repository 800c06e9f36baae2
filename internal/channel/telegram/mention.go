package telegram

import (
	"slices"
	"strings"
	"unicode/utf16"
)

// An incomingEntity is an entity that Telegram found in a person's text. Entities arrive sorted by offset.
type incomingEntity struct {
	entity
	User user `json:"user"`
}

// An addressee says which bot a text is meant for, according to its mentions and its command.
type addressee int

const (
	noAddressee addressee = iota
	thisBot
	anotherBot
)

// readText removes the bot's name from text, optionally adds Markdown, and reports the addressee. A command at the
// start of the text decides the addressee. A command without a bot name is meant for every bot, including this one.
func readText(text string, entities []incomingEntity, bot user, withMarkup bool) (string, addressee) {
	if len(entities) == 0 {
		return text, noAddressee
	}
	units, to := utf16.Encode([]rune(text)), noAddressee
	var kept []uint16
	done := 0
	for _, m := range entities {
		if m.Offset < done || m.Length <= 0 || m.Length > len(units)-m.Offset {
			continue
		}
		start, end := m.Offset, m.Offset+m.Length
		if before, after := m.markup(); withMarkup && before != "" {
			kept = append(append(kept, units[done:start]...), utf16.Encode([]rune(before))...)
			kept, done = append(append(kept, units[start:end]...), utf16.Encode([]rune(after))...), end
		}
		if m.Type != "mention" && m.Type != "text_mention" && m.Type != "bot_command" {
			continue
		}
		at := slices.Index(units[start:end], '@')
		named := at >= 0 && strings.EqualFold(string(utf16.Decode(units[start+at+1:end])), bot.Username)
		switch {
		case m.Type == "bot_command" && named:
			start += at
		case m.Type == "bot_command" && start == 0 && at >= 0:
			return text, anotherBot
		case m.Type == "bot_command" && start == 0:
			start = end
		case m.Type == "mention" && named, m.Type == "text_mention" && m.User.ID == bot.ID:
			if end < len(units) && units[end] == ' ' && (start == 0 || units[start-1] <= ' ') {
				end++ // Remove one space too, so that no double space remains.
			}
		default:
			kept, done = append(kept, units[done:end]...), end
			continue
		}
		kept, done, to = append(kept, units[done:start]...), end, thisBot
	}
	return strings.TrimSpace(string(utf16.Decode(append(kept, units[done:]...)))), to
}
