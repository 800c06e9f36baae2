package chat

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"errand/internal/client"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/setting"
	"errand/internal/text/redact"
)

// A command is a chat command. It runs immediately, even if the conversation is busy.
type command struct {
	name, args string
	handle     func(req *request, args string) (Result, error)
	// isAnswer marks the commands that answer a question.
	isAnswer bool
	// forViewers marks the commands that a viewer may use too, and forAdmins those that a member cannot use.
	forViewers, forAdmins bool
}

// commands returns all commands, for chats and for API conversations. The handlers are in the cmd_*.go files.
func commands() []command {
	return []command{
		{name: "new", handle: (*request).handleNew},
		{name: "stop", args: "[RUN]", handle: (*request).handleStop},
		{name: "steer", args: "TEXT", handle: (*request).handleSteer},
		{name: "status", handle: (*request).handleStatus},
		{name: "agent", args: "[NAME]", handle: (*request).handleAgent},
		{name: "model", args: "[NAME]", handle: settingHandler(setting.Model)},
		{name: "effort", args: "[LEVEL]", handle: settingHandler(setting.Effort)},
		{name: "mode", args: "[NAME]", handle: settingHandler(setting.Mode)},
		{name: "sessions", handle: (*request).handleSessions},
		{name: "resume", args: "NUMBER", handle: (*request).handleResume},
		{name: "project", args: "[NAME]", handle: (*request).handleProject},
		{name: "diff", handle: gitCommand(flow.GitDiff)},
		{name: "undo", handle: gitCommand(flow.GitUndo)},
		{name: "push", args: "[MESSAGE]", handle: gitCommand(flow.GitPush)},
		{name: "pr", args: "[TITLE]", handle: gitCommand(flow.GitPull)},
		{name: "run", args: "[FLOW KEY=VALUE …]", handle: (*request).handleRun},
		{name: "retry", args: "[RUN]", handle: (*request).handleRetry},
		{name: "allow", args: "[ID] [run]", handle: (*request).handleAllow, isAnswer: true},
		{name: "deny", args: "[ID] [REASON]", handle: (*request).handleDeny, isAnswer: true},
		{name: "answer", args: "[ID] TEXT", handle: (*request).handleAnswer, isAnswer: true},
		{name: "schedule", args: "[…]", handle: (*request).handleSchedule},
		{name: "usage", args: "[days|projects|people]", handle: (*request).handleUsage, forViewers: true},
		{name: "budget", args: "[NAME] [+AMOUNT]", handle: (*request).handleBudget},
		{name: "whoami", handle: (*request).handleWhoami, forViewers: true},
		{name: "web", handle: (*request).handleWeb, forViewers: true},
		{name: "pair", args: "[CODE]", handle: (*request).handlePair, forAdmins: true},
		{name: "help", handle: (*request).handleHelp, forViewers: true},
	}
}

// Commands describes the commands that someone may use, in the config's language.
func (s *Service) Commands(by identity.Principal) (all []client.Command) {
	for _, cmd := range commands() {
		if by.Role == identity.RoleViewer && !cmd.forViewers || cmd.forAdmins && !by.Can(identity.ApprovePairings) {
			continue
		}
		all = append(all, client.Command{Name: cmd.name, Args: cmd.args, Help: s.phrases().Commands[cmd.name]})
	}
	return all
}

// parseCommand returns nil unless text starts with a known command, because an agent may have its own. The prefix
// is "/", or "!" where a platform reserves the slash. Chinese keyboards type their full-width forms.
func parseCommand(text string) (cmd *command, args string) {
	word, args := cutWord(text)
	name := strings.TrimLeft(word, "/!／！")
	if len([]rune(word[:len(word)-len(name)])) != 1 {
		return nil, ""
	}
	name = strings.ToLower(name)
	if name == "start" { // Some clients send /start to open a chat.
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

func (req *request) handleHelp(string) (Result, error) {
	var lines []string
	for _, cmd := range req.service.Commands(req.rights.Principal) {
		lines = append(lines, fmt.Sprintf("`/%s`: %s", strings.TrimSpace(cmd.Name+" "+cmd.Args), cmd.Help))
	}
	own, err := req.describeAgentCommands()
	return Result{Reply: bullets(lines) + own + "\n\n" + req.phrases.HelpFooter}, err
}

func bullets(lines []string) string { return "- " + strings.Join(lines, "\n- ") }

// abbreviate shortens text to one line of at most 60 characters, plus an ellipsis.
func abbreviate(text string) string { return redact.Excerpt(text, 60) }
