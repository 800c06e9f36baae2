package chat

import (
	"cmp"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/setting"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
)

// An agentSession is what is known of the session that the conversation's next message goes to.
type agentSession struct {
	*runner.Agent
	name string
	// controls are the session's own, or else those of the agent's latest session. reported means that there
	// are any.
	controls agent.Controls
	reported bool
	// chosen holds the conversation's choices that apply to the sender.
	chosen setting.Values
}

// session returns nil if a flow answers in the conversation, or an agent that has left the config.
func (req *request) session() (*agentSession, error) {
	name := req.target().Agent
	adapter, _ := req.Runner.Agent(name)
	if adapter == nil {
		return nil, nil
	}
	s := &agentSession{Agent: adapter, name: name, chosen: req.conversation.Settings[name]}
	if adapter.AsksLess(s.chosen.Mode) && !req.rights.Can(identity.LoosenAgents) {
		s.chosen.Mode = ""
	}
	controls, err := req.Conversations.Controls(req.origin.SessionKey(name))
	if controls == nil && err == nil {
		controls, err = req.Conversations.Controls(store.NextSessionKey(name, req.origin.Project))
	}
	if s.reported = controls != nil; s.reported {
		s.controls = *controls
	}
	return s, err
}

// value returns what a setting will be in the next turn, or "" if that is unknown.
func (s *agentSession) value(name setting.Name) string {
	_, configured := s.Adjustable()
	values := s.chosen.Or(configured)
	if _, known := s.options(name); known {
		values = values.Or(s.controls.Replaced).Or(s.controls.Current)
	}
	return values.Get(name)
}

// options returns the values that a setting can have, and whether the agent has reported them.
func (s *agentSession) options(name setting.Name) (options []agent.Option, known bool) {
	if name == setting.Effort { // Each model has its own.
		next := s.value(setting.Model)
		if model, _ := agent.FindOption(s.controls.Options[setting.Model], next); cmp.Or(model.ID, next) != s.controls.Current.Model {
			return nil, false
		}
	}
	return s.controls.Options[name], s.reported
}

// asText returns Markdown that shows a line from a person or an agent. It is code if it could be read as markup.
func asText(line string) string {
	isPlain := func(r rune) bool {
		return markdown.IsAlnum(r) || strings.ContainsRune(" .,;:?!'\"()/-…。，：？！（）", r)
	}
	if strings.ContainsFunc(line, func(r rune) bool { return !isPlain(r) }) {
		return markdown.InlineCode(line)
	}
	return line
}
