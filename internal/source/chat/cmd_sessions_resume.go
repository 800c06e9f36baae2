package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/setting"
	"errand/internal/text/markdown"
)

// People number a conversation's sessions from 1, so a session's number is its generation plus one.

// generations returns the last used session of each generation, the last used first.
func (req *request) generations() ([]domain.Session, error) {
	sessions, err := req.Conversations.Sessions(req.origin.Conversation)
	seen := map[int]bool{}
	return slices.DeleteFunc(sessions, func(s domain.Session) bool {
		defer func() { seen[s.Generation] = true }()
		return seen[s.Generation]
	}), err
}

// showsSessions reports whether everyone who reads the reply may see the conversation's sessions. One that
// follows its sender also has messages from other chats.
func (req *request) showsSessions() bool {
	return !req.inGroup() || !strings.HasPrefix(req.origin.Conversation, "sender/")
}

func (req *request) handleSessions(string) (Result, error) {
	if !req.showsSessions() {
		return reply(req.phrases.AskInPrivate)
	}
	sessions, err := req.generations()
	if err != nil || len(sessions) == 0 {
		return Result{Reply: req.phrases.NoSessions}, err
	}
	var lines []string
	for _, s := range sessions {
		details := []string{s.Used.In(req.zone).Format("2006-01-02 15:04")}
		if s.Agent != req.target().Agent {
			details = append(details, markdown.InlineCode(s.Agent))
		}
		if s.Project != "" {
			details = append(details, markdown.InlineCode(s.Project))
		}
		if s.Generation == req.origin.Generation {
			details = append(details, req.phrases.CurrentSession)
		}
		lines = append(lines, fmt.Sprintf("**%d** %s (%s)", s.Generation+1, asText(abbreviate(s.Title)), strings.Join(details, ", ")))
	}
	return reply(bullets(lines) + "\n\n" + req.phrases.HowToResume)
}

// handleResume returns to an earlier session, with its agent and its project. Runs that have not ended stay in their own session.
func (req *request) handleResume(args string) (Result, error) {
	if args == "" || !req.showsSessions() {
		return req.handleSessions("")
	}
	sessions, err := req.generations()
	number, _ := strconv.Atoi(strings.TrimPrefix(args, "#")) // No session has the number 0.
	i := slices.IndexFunc(sessions, func(s domain.Session) bool { return s.Generation+1 == number })
	if err != nil || i < 0 {
		return Result{Reply: req.phrases.NoSuchSession}, err
	}
	s := sessions[i]
	target := domain.Target{Agent: s.Agent}
	adapter, _ := req.Runner.Agent(s.Agent)
	if adapter == nil || target != req.target() && !req.rights.Offers(target) {
		return replyf(req.phrases.NotAvailable, markdown.InlineCode(s.Agent))
	}
	var project string
	if s.Project != req.origin.Project {
		project = cmp.Or(s.Project, config.NoProject)
		if !slices.Contains(req.rights.Projects(), project) {
			return replyf(req.phrases.NotAvailable, markdown.InlineCode(project))
		}
	}
	text := fmt.Sprintf(req.phrases.Resumed, number, asText(abbreviate(s.Title)))
	if target != req.target() {
		if err := req.chooseTarget(target); err != nil {
			return Result{}, err
		}
		text += "\n\n" + req.describeTarget()
	}
	if s.Generation == req.origin.Generation && project == "" {
		return reply(text)
	}
	if err := req.Conversations.Resume(req.origin.Conversation, s.Generation, project); err != nil {
		return Result{}, err
	}
	req.Runner.Release(req.origin.Conversation)
	if !s.Restorable && !adapter.Traits().NeedsHistory {
		text += "\n\n" + fmt.Sprintf(req.phrases.CannotRemember, markdown.InlineCode(s.Agent))
	}
	req.origin.Generation, req.origin.Project = s.Generation, s.Project
	return req.withProject(text)
}

// withProject returns a reply that names the conversation's project after some text, if there is one.
func (req *request) withProject(text string) (Result, error) {
	if req.origin.Project == "" {
		return reply(text)
	}
	project, err := req.describeProject()
	return Result{Reply: text + "\n\n" + project}, err
}

// describeSession returns the lines of /status about the current session. It leaves out what is unknown.
func (req *request) describeSession() (lines []string, err error) {
	current, err := req.session()
	if current == nil || err != nil {
		return nil, err
	}
	for _, name := range setting.Names() {
		if current.offers(name) && current.value(name) != "" {
			lines = append(lines, req.describeSetting(current, name))
		}
	}
	sessions, err := req.Conversations.Sessions(req.origin.Conversation)
	i := slices.IndexFunc(sessions, func(s domain.Session) bool { return s.Key == req.origin.SessionKey(current.name) })
	if err != nil || i < 0 || !req.showsSessions() {
		return lines, err
	}
	s := sessions[i]
	lines = append(lines, fmt.Sprintf(req.phrases.SessionIs, s.Generation+1, asText(abbreviate(s.Title))))
	if s.ContextTokens > 0 {
		used := countTokens(s.ContextTokens)
		if s.ContextSize > 0 {
			used += fmt.Sprintf(" / %s (%d%%)", countTokens(s.ContextSize), s.ContextTokens*100/s.ContextSize)
		}
		lines = append(lines, fmt.Sprintf(req.phrases.ContextIs, used))
	}
	if isPublic := req.bot != nil && req.bot.isPublic(); !isPublic && (s.CostUSD > 0 || s.UnpricedTurns > 0) {
		lines = append(lines, fmt.Sprintf(req.phrases.CostIs, req.phrases.Cost(s.CostUSD, s.Turns, s.UnpricedTurns)))
	}
	return lines, nil
}

// countTokens formats a count briefly, as in 950, 24k and 1M.
func countTokens(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.3gM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%dk", n/1e3)
	}
	return strconv.FormatInt(n, 10)
}
