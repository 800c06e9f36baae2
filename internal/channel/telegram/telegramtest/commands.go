package telegramtest

import (
	"encoding/json"
	"regexp"
	"time"
	"unicode/utf8"
)

// Telegram documents only the number of commands. People have measured that it refuses a menu at about this size.
// Its rate limit is unknown, so the fake takes one menu a second.
const (
	maxCommands     = 100
	maxDescriptions = 4096
	menuInterval    = time.Second
)

var commandName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

type botCommand struct {
	Command     string `json:"command"`
	Description string `json:"description"`
}

type commandScope struct {
	Type string      `json:"type"`
	Chat json.Number `json:"chat_id"`
	User json.Number `json:"user_id"`
}

func (s *Server) setCommands(p params) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	var size int
	for _, c := range p.Commands {
		switch length := utf8.RuneCountInString(c.Description); {
		case !commandName.MatchString(c.Command):
			return badRequest("BOT_COMMAND_INVALID")
		case length < 1 || length > 256:
			return badRequest("command description must be non-empty and must not exceed 256 characters")
		}
		names, size = append(names, c.Command), size+len(c.Description)
	}
	switch c := s.chats[p.Scope.Chat.String()]; {
	case len(names) > maxCommands || size > maxDescriptions:
		return badRequest("BOT_COMMANDS_TOO_MUCH")
	case p.Scope.Type != "chat" && (p.Scope.Type != "chat_member" || p.Scope.User == ""):
		return badRequest("can't parse BotCommandScope")
	case c == nil:
		return badRequest("chat not found")
	case p.Scope.Type == "chat_member" && !c.group:
		return badRequest("can't use specified scope in private chats")
	case time.Since(s.lastMenu) < menuInterval:
		return tooManyRequests(menuInterval)
	}
	s.menus[p.Scope], s.lastMenu = names, time.Now()
	return succeed(true)
}

// Menu returns the names of the commands that a user sees in a chat.
func (s *Server) Menu(chat, user string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if own, ok := s.menus[commandScope{"chat_member", json.Number(chat), json.Number(user)}]; ok {
		return own
	}
	return s.menus[commandScope{Type: "chat", Chat: json.Number(chat)}]
}
