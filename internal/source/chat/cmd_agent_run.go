package chat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"errand/internal/core/domain"
	"errand/internal/engine/runner"
	"errand/internal/text/markdown"
)

func (req *request) handleAgent(name string) (Result, error) {
	targets, err := req.rights.Offered(req.Flows)
	if err != nil {
		return Result{}, err
	}
	if name == "" {
		return reply(req.describeTarget() + req.describeChoices(targets))
	}
	chosen, found := findTarget(targets, name)
	if !found {
		return replyf(req.phrases.NotAvailable+"%s", markdown.InlineCode(abbreviate(name)), req.describeChoices(targets))
	}
	if err := req.service.checkTarget(chosen); err != nil {
		return Result{}, err
	}
	err = req.chooseTarget(chosen)
	return Result{Reply: req.describeTarget()}, err
}

func (req *request) chooseTarget(chosen domain.Target) error {
	req.conversation.Chosen = chosen
	if chosen == req.rights.Binding.Target && req.bot != nil {
		req.conversation.Chosen = domain.Target{} // The conversation follows the config and the bindings again.
	}
	return req.Conversations.Choose(req.origin.Conversation, req.conversation.Chosen)
}

// findTarget prefers an exact match of the name, and otherwise ignores case.
func findTarget(targets []domain.Target, name string) (domain.Target, bool) {
	i := slices.IndexFunc(targets, func(t domain.Target) bool { return t.Name() == name })
	if i < 0 {
		i = slices.IndexFunc(targets, func(t domain.Target) bool { return strings.EqualFold(t.Name(), name) })
	}
	if i < 0 {
		return domain.Target{}, false
	}
	return targets[i], true
}

func (req *request) describeChoices(targets []domain.Target) string {
	var names []string
	for _, t := range targets {
		names = append(names, markdown.InlineCode(t.Name()))
	}
	if len(names) == 1 && targets[0] == req.target() {
		return ""
	}
	return "\n\n" + fmt.Sprintf(req.phrases.AgentChoices, strings.Join(names, ", "))
}

// handleRun implements /run. The flow runs in the background, so the conversation does not wait for it.
func (req *request) handleRun(args string) (Result, error) {
	targets, err := req.rights.Offered(req.Flows)
	if err != nil {
		return Result{}, err
	}
	targets = slices.DeleteFunc(targets, func(t domain.Target) bool { return t.Flow == "" })
	name, args := cutWord(args)
	target, found := findTarget(targets, name)
	switch {
	case name == "":
		return req.listFlows()
	case !found:
		return replyf(req.phrases.NotAvailable, markdown.InlineCode(abbreviate(name)))
	}
	submission := runner.Request{Origin: req.origin}
	submission.Origin.StartedIn, submission.Origin.Conversation, submission.Origin.Generation = req.origin.Conversation, "", 0
	if err := submission.UseFlow(req.Flows, target.Flow, parseFields(args)); err != nil {
		return Result{}, err
	}
	return req.submit(submission)
}

func (req *request) listFlows() (Result, error) {
	entries, err := req.rights.OfferedFlows(req.Flows)
	if err != nil || len(entries) == 0 {
		return Result{Reply: req.phrases.NoFlows}, err
	}
	var lines []string
	for _, entry := range entries {
		lines = append(lines, strings.TrimSuffix(markdown.InlineCode(entry.Flow.Name)+": "+abbreviate(entry.Flow.Description), ": "))
	}
	return reply(req.phrases.FlowChoices + "\n\n" + bullets(lines))
}

// fieldPattern matches the start of a KEY=VALUE pair, and the whole value if the value is quoted.
var fieldPattern = regexp.MustCompile(`(?:^|[\s\p{Zs}])([\pL_][\pL\pN_-]*)[=＝](?:"([^"]*)"|'([^']*)'|“([^“”]*)”)?`)

// parseFields parses KEY=VALUE pairs. A value is either quoted, or extends to the next pair. Text before the
// first pair becomes the field "text".
func parseFields(args string) map[string]string {
	fields := map[string]string{}
	key, quoted, from := "text", "", 0
	finish := func(to int) {
		value := quoted + strings.TrimRight(args[from:to], " \t\r\n")
		if quoted == "" {
			value = strings.TrimSpace(value)
		}
		if from > 0 || value != "" {
			fields[key] = value
		}
	}
	for _, at := range fieldPattern.FindAllStringSubmatchIndex(args, -1) {
		finish(at[0])
		key, quoted, from = args[at[2]:at[3]], string(fieldPattern.ExpandString(nil, "$2$3$4", args, at)), at[1]
	}
	finish(len(args))
	return fields
}
