package chat

import (
	"fmt"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/core/flow"
	"errand/internal/engine/checkout"
	"errand/internal/engine/runner"
	"errand/internal/text/markdown"
)

// handleProject lists the projects, or starts a new session in one.
func (req *request) handleProject(name string) (Result, error) {
	phrases, choices := &req.phrases.Checkout, req.rights.Projects()
	if name == "" {
		current, err := req.describeProject()
		return Result{Reply: current + req.describeProjects(choices)}, err
	}
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, name) }); i >= 0 && !slices.Contains(choices, name) {
		name = choices[i]
	}
	project, text := name, fmt.Sprintf(phrases.Switched, markdown.InlineCode(name))
	if strings.EqualFold(name, config.NoProject) {
		name, project, text = config.NoProject, "", phrases.SwitchedToNone
	}
	switch {
	case project == req.origin.Project:
		current, err := req.describeProject()
		return Result{Reply: current}, err
	case !slices.Contains(choices, name):
		return replyf(req.phrases.NotAvailable+"%s", markdown.InlineCode(abbreviate(name)), req.describeProjects(choices))
	}
	return Result{Reply: text}, req.useProject(name)
}

// useProject makes the conversation work on a project, unless name is empty. Another project than its own starts a new
// session, because an agent's session belongs to its folder.
func (req *request) useProject(name string) error {
	if name == "" {
		return nil
	}
	if err := req.rights.CheckProject(name); err != nil || req.rights.Project(name) == req.origin.Project {
		return err
	}
	if req.origin.Project = req.rights.Project(name); req.origin.Conversation == "" {
		return nil
	}
	if err := req.resetConversation(); err != nil {
		return err
	}
	return req.Conversations.ChooseProject(req.origin.Conversation, name)
}

func (req *request) describeProject() (string, error) {
	phrases, own := &req.phrases.Checkout, req.origin.Checkout()
	if own.Project == "" {
		return phrases.NoProject, nil
	}
	text := fmt.Sprintf(phrases.Current, markdown.InlineCode(own.Project))
	info, err := req.Checkouts.Get(checkout.ID(own.Key, own.Project))
	if info.Branch != "" {
		text += " " + fmt.Sprintf(phrases.OnBranch, markdown.InlineCode(info.Branch))
	}
	return text, err
}

func (req *request) describeProjects(choices []string) string {
	var names []string
	for _, name := range choices {
		if name != req.origin.Project && (name != config.NoProject || req.origin.Project != "") {
			names = append(names, markdown.InlineCode(name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "\n\n" + fmt.Sprintf(req.phrases.Checkout.Choices, strings.Join(names, ", "))
}

// gitCommand returns the handler of /diff, /undo, /push or /pr. Each is a run, so that it happens where the checkout is,
// once, and with a trace.
func gitCommand(operation flow.GitOperation) func(*request, string) (Result, error) {
	return func(req *request, args string) (Result, error) {
		switch {
		case req.origin.Project == "":
			return reply(req.phrases.Checkout.NoProject + req.describeProjects(req.rights.Projects()))
		case args != "" && !operation.Pushes():
			return replyf(req.phrases.Checkout.NoArguments, operation)
		}
		submission := runner.Request{Origin: req.origin, Prompt: strings.TrimSpace(fmt.Sprintf("/%s %s", operation, args))}
		origin := &submission.Origin
		origin.Git, origin.Reviewed, origin.Attachments = operation, req.reviewed, nil
		if operation == flow.GitDiff { // it changes nothing, so it does not wait for a running turn
			origin.StartedIn, origin.Conversation = origin.Conversation, ""
		}
		return req.submit(submission)
	}
}
