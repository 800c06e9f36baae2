package chat

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/setting"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
)

const (
	// resetWord takes back a choice.
	resetWord = "reset"
	// maxSettingBytes limits the name of a model, an effort or a mode.
	maxSettingBytes = 200
	// maxOptions is how many values of a setting are listed.
	maxOptions = 40
)

// settingHandler returns the handler of /model, /effort or /mode.
func settingHandler(name setting.Name) func(*request, string) (Result, error) {
	return func(req *request, value string) (Result, error) {
		s, err := req.session()
		if err != nil {
			return Result{}, err
		}
		value = strings.Trim(value, "`")
		switch {
		case s != nil && strings.EqualFold(value, resetWord):
			return req.choose(s, name, "")
		case s == nil || !s.offers(name):
			return replyf(req.phrases.NoSuchSetting[string(name)], markdown.InlineCode(req.target().Name()))
		case value == "":
			return reply(req.describeSetting(s, name) + "\n\n" + req.describeOptions(s, name))
		}
		return req.chooseByName(s, name, value)
	}
}

func (s *agentSession) offers(name setting.Name) bool {
	adjustable, _ := s.Adjustable()
	options, known := s.options(name)
	return slices.Contains(adjustable, name) && (len(options) > 0 || !known)
}

func (req *request) chooseByName(s *agentSession, name setting.Name, value string) (Result, error) {
	options, known := s.options(name)
	option, found := agent.FindOption(options, value)
	if found {
		value = option.ID
	}
	isAdmin := req.rights.Can(identity.LoosenAgents)
	switch {
	case !found && strings.EqualFold(value, "default") && (known || name != setting.Mode):
		value = ""
	case !found && known, len(value) > maxSettingBytes, strings.ContainsFunc(value, unicode.IsControl):
		return replyf(req.phrases.NotAvailable+"\n\n%s", markdown.InlineCode(abbreviate(value)), req.describeOptions(s, name))
	case name == setting.Mode && s.AsksLess(value) && !isAdmin:
		return replyf(req.phrases.ModeForAdmins, markdown.InlineCode(value))
	case name == setting.Model && !found && !isAdmin: // Any model may cost more than the agent's price says.
		return reply(req.describeOptions(s, name))
	}
	return req.choose(s, name, value)
}

func (req *request) choose(s *agentSession, name setting.Name, value string) (Result, error) {
	change := store.SetSetting{Conversation: req.origin.Conversation, Agent: s.name, Name: name, Value: req.Redactor.String(value)}
	if err := req.Conversations.Set(change); err != nil {
		return Result{}, err
	}
	s.chosen.Set(name, value)
	text := req.describeSetting(s, name) + "\n\n" + req.phrases.SettingChanged
	if name == setting.Mode && s.AsksLess(value) {
		text += " " + req.phrases.ModeAsksLess
	} else if name == setting.Mode && value == setting.PlanMode && s.controls.NoPlanApproval {
		text += " " + req.phrases.NoPlanApproval
	}
	return reply(text)
}

// describeSetting returns one line, such as "Model: opus".
func (req *request) describeSetting(s *agentSession, name setting.Name) string {
	shown := req.phrases.AgentsOwnChoice
	if value := s.value(name); value != "" {
		option, found := agent.FindOption(s.controls.Options[name], value)
		if !found {
			option.ID = value
		}
		shown = describeOption(option)
	}
	return fmt.Sprintf(req.phrases.SettingIs[string(name)], shown)
}

// describeOption returns what to type for an option, and its name if that says more.
func describeOption(o agent.Option) string {
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
	}
	switch {
	case o.Name != "" && strings.ContainsAny(o.ID, "|$("): // an id that is not meant for people
		return markdown.InlineCode(o.Name)
	case strings.Contains(letters(o.ID), letters(o.Name)):
		return markdown.InlineCode(o.ID)
	}
	return markdown.InlineCode(o.ID) + " · " + asText(o.Name)
}

func (req *request) describeOptions(s *agentSession, name setting.Name) string {
	options, known := s.options(name)
	isAdmin := req.rights.Can(identity.LoosenAgents)
	switch {
	case !known && name == setting.Model && !isAdmin:
		return fmt.Sprintf(req.phrases.ModelsUnlisted, markdown.InlineCode(s.name))
	case !known:
		return fmt.Sprintf(req.phrases.OptionsUnlisted, markdown.InlineCode(s.name), name)
	}
	var lines []string
	for _, option := range options[:min(len(options), maxOptions)] {
		line := describeOption(option)
		if name == setting.Mode && s.AsksLess(option.ID) {
			line += " " + req.phrases.ForAdmins
		}
		lines = append(lines, line)
	}
	if len(options) > maxOptions {
		lines = append(lines, fmt.Sprintf("… +%d", len(options)-maxOptions))
	}
	return fmt.Sprintf(req.phrases.SettingChoices, name) + "\n\n" + bullets(lines)
}
