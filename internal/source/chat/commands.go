package chat

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A command is answered at once, whatever its conversation is busy with.
type command struct {
	name, args string
	do         func(v *request, args string) (Result, error)
	// answers means that it settles a question.
	answers bool
}

// commands is the one table, for chats and for the API's conversations.
func commands() []command {
	return []command{
		{name: "new", do: (*request).startAfresh},
		{name: "stop", args: "[RUN]", do: (*request).stop},
		{name: "status", do: (*request).status},
		{name: "agent", args: "[NAME]", do: (*request).pickAgent},
		{name: "run", args: "[FLOW KEY=VALUE …]", do: (*request).runFlow},
		{name: "retry", args: "[RUN]", do: (*request).retry},
		{name: "allow", args: "[ID] [run]", do: (*request).allow, answers: true},
		{name: "deny", args: "[ID]", do: (*request).deny, answers: true},
		{name: "answer", args: "[ID] TEXT", do: (*request).answer, answers: true},
		{name: "schedule", args: "[…]", do: (*request).schedule},
		{name: "usage", do: (*request).usage},
		{name: "whoami", do: (*request).whoami},
		{name: "pair", args: "[CODE]", do: (*request).pair},
		{name: "help", do: (*request).help},
	}
}

// A Command describes one that a message can be.
type Command struct{ Name, Args, Help string }

// Commands lists them, in the config's language.
func (s *Service) Commands() (all []Command) {
	for _, cmd := range commands() {
		all = append(all, Command{cmd.name, cmd.args, s.phrases().Commands[cmd.name]})
	}
	return all
}

// parseCommand returns nil for any text but a known command, since an agent may have commands of its
// own. A command may begin with "!", for platforms that keep slashes to themselves, and with the
// full-width forms that a Chinese keyboard gives.
func parseCommand(text string) (cmd *command, args string) {
	word, args := cutWord(text)
	name := strings.TrimLeft(word, "/!／！")
	if len([]rune(word[:len(word)-len(name)])) != 1 {
		return nil, ""
	}
	if name = strings.ToLower(name); name == "start" { // what some clients send to open a chat
		name = "help"
	}
	table := commands()
	if i := slices.IndexFunc(table, func(c command) bool { return c.name == name }); i >= 0 {
		return &table[i], args
	}
	return nil, ""
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

func (v *request) help(string) (Result, error) {
	var lines []string
	for _, cmd := range v.service.Commands() {
		lines = append(lines, fmt.Sprintf("`/%s`: %s", strings.TrimSpace(cmd.Name+" "+cmd.Args), cmd.Help))
	}
	return reply(bullets(lines) + "\n\n" + v.phrases.HelpFooter)
}

func bullets(lines []string) string { return "- " + strings.Join(lines, "\n- ") }
