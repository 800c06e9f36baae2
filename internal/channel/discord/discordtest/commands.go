package discordtest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"
)

const (
	applicationID = "80000000000000009"
	// maxCommands is how many global commands an application can have, and maxCreates how many it can add in a day.
	maxCommands, maxCreates = 100, 200
)

var commandName = regexp.MustCompile(`^[-_'\p{Ll}\p{Lo}\p{N}]{1,32}$`)

// A Command is a slash command, or one of its options.
type Command struct {
	ID          string            `json:"id,omitempty"`
	Type        int               `json:"type"`
	Name        string            `json:"name"`
	LocalNames  map[string]string `json:"name_localizations,omitempty"`
	Description string            `json:"description"`
	Options     []Command         `json:"options,omitempty"`
}

func areValid(commands []Command, kind int) bool {
	const text = 3
	names := map[string]bool{}
	for _, c := range commands {
		length := utf8.RuneCountInString(c.Description)
		if c.Type != kind || names[c.Name] || !commandName.MatchString(c.Name) || length < 1 || length > 100 || !areValid(c.Options, text) {
			return false
		}
		names[c.Name] = true
	}
	return true
}

// withApplication checks the application's id, and calls handle with s.mu held.
func (s *Server) withApplication(handle func(request) response) func(request) response {
	return func(e request) response {
		if e.PathValue("application") != applicationID {
			return fail(http.StatusForbidden, 20012, "You are not authorized to perform this action on this application")
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return handle(e)
	}
}

func (s *Server) listCommands(e request) response {
	commands := append([]Command{}, s.commands...)
	if e.URL.Query().Get("with_localizations") != "true" {
		for i := range commands {
			commands[i].LocalNames = nil
		}
	}
	return succeed(commands)
}

func (s *Server) getCommand(e request) response {
	if i := slices.IndexFunc(s.commands, func(c Command) bool { return c.ID == e.PathValue("command") }); i >= 0 {
		return succeed(s.commands[i])
	}
	return fail(http.StatusNotFound, 10063, "Unknown application command")
}

func (s *Server) overwriteCommands(e request) response {
	var commands []Command
	switch {
	case !e.decode(&commands) || commands == nil || !areValid(commands, 1):
		return invalidForm
	case len(commands) > maxCommands:
		return fail(http.StatusBadRequest, 30032, "Maximum number of application commands reached (100).")
	}
	s.creates = slices.DeleteFunc(s.creates, func(at time.Time) bool { return time.Since(at) > 24*time.Hour })
	for i, c := range commands {
		old, exists := s.findCommand(c.Name)
		if commands[i].ID = old.ID; !exists {
			commands[i].ID, s.creates = s.newID(), append(s.creates, time.Now())
		}
	}
	if len(s.creates) > maxCreates {
		return fail(http.StatusTooManyRequests, 30034, "Max number of daily application command creates has been reached (200)")
	}
	s.commands = commands
	return succeed(commands)
}

func (s *Server) findCommand(name string) (Command, bool) {
	if i := slices.IndexFunc(s.commands, func(c Command) bool { return c.Name == name }); i >= 0 {
		return s.commands[i], true
	}
	return Command{}, false
}

// AddCommand adds a command, as another program would that uses the same application.
func (s *Server) AddCommand(c Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.ID = s.newID()
	s.commands = append(s.commands, c)
}

// Commands returns the application's commands.
func (s *Server) Commands() []Command {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// Menu returns the names of the application's commands. They are the same in every chat, and for everyone.
func (s *Server) Menu() (names []string) {
	for _, c := range s.Commands() {
		names = append(names, c.Name)
	}
	return names
}

// UseCommand picks a command from the menu, in the user's direct chat or in a channel. text, if set, is its first option.
func (s *Server) UseCommand(from, chat, name, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	command, exists := s.findCommand(name)
	if !exists {
		panic(fmt.Sprintf("discordtest: the menu has no command %q", name))
	}
	used := &interaction{Type: 2}
	used.Data.ID, used.Data.Name = command.ID, name
	if text != "" {
		used.Data.Options = []optionValue{{command.Options[0].Name, command.Options[0].Type, text}}
	}
	s.interact(from, s.findOrAddChannel(chat, ""), used)
}

type optionValue struct {
	Name  string `json:"name"`
	Type  int    `json:"type"`
	Value string `json:"value"`
}
