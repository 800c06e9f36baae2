package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/text/markdown"
)

// startAfresh is /new. Any text after it is the first prompt.
func (v *request) startAfresh(args string) (Result, error) {
	line, err := v.Runner.Queue(v.origin.Conversation)
	if err == nil {
		err = v.interrupt(line)
	}
	if err == nil {
		err = v.renew()
	}
	if v.conversation.LastRun = ""; err == nil && args != "" {
		return v.turn(args)
	}
	return Result{Reply: v.phrases.ConversationReset}, err
}

// stop is /stop. Without an id it stops the sender's turns here, and lists the flows that go on.
func (v *request) stop(id string) (Result, error) {
	if id != "" {
		return v.stopRun(id)
	}
	runs, err := v.unfinishedHere()
	if err != nil || len(runs) == 0 {
		return Result{Reply: v.phrases.NothingRunning}, err
	}
	var stopped int
	var others, lines []string
	for _, r := range slices.Backward(runs) { // the last first, so that none of them starts
		if !isTurn(r) {
			others = append(others, fmt.Sprintf("%s: `/stop %s`", markdown.InlineCode(brief(cmp.Or(r.Flow, r.Prompt))), r.ID))
			continue
		}
		if err := v.service.cancel(r.ID, v.rights.Person); err != nil {
			return Result{}, err
		}
		stopped++
	}
	if stopped > 0 {
		lines = append(lines, fmt.Sprintf(v.phrases.Stopped, stopped))
	}
	if len(others) > 0 {
		lines = append(lines, v.phrases.NotStopped, bullets(others[:min(len(others), maxListed)]))
	}
	return reply(strings.Join(lines, "\n\n"))
}

// isTurn reports whether a run is answering a chat message. A flow that answers the chat counts,
// unless it waits for a person.
func isTurn(r run.Run) bool {
	return r.Origin.Schedule == nil && (r.Flow == "" || r.Origin.Conversation != "" && r.Status != run.Waiting)
}

func (v *request) stopRun(id string) (Result, error) {
	r, found, err := v.ownRun(id)
	switch {
	case err != nil || !found:
		return Result{Reply: v.phrases.NoSuchRun}, err
	case r.Status.Ended():
		return reply(v.phrases.NothingRunning)
	}
	return Result{Reply: fmt.Sprintf(v.phrases.Stopped, 1)}, v.service.cancel(r.ID, v.rights.Person)
}

func (v *request) ownRun(id string) (r run.Run, found bool, err error) {
	if r, err = v.Runs.Get(strings.ToLower(id)); errors.Is(err, errs.ErrNotFound) {
		return r, false, nil
	}
	return r, err == nil && v.rights.CanManageRun(r.Origin.Person(), r.Origin.Channel()), err
}

// retry is /retry: an interrupted run goes on, and the prompt of one that has ended is sent again.
func (v *request) retry(id string) (Result, error) {
	last, err := v.Runs.Last(v.rights.Person, v.origin.Conversation)
	if id != "" {
		var found bool
		if last, found, err = v.ownRun(id); !found {
			return Result{Reply: v.phrases.NoSuchRun}, err
		}
	}
	switch text, isMessage := messageOf(last); {
	case err != nil:
		return Result{}, err
	case last.Status == run.Interrupted:
		return Result{Reply: v.phrases.Retrying}, v.Runner.Resolve(last.ID, run.Resolve{Action: "retry", By: v.rights.Person.String()})
	case last.ID != "" && !last.Status.Ended():
		return reply(v.phrases.StillRunning)
	case !isMessage || last.Origin.Conversation != v.origin.Conversation || !v.canShow(last.Origin.ReplyTo):
		return reply(v.phrases.NothingToRetry)
	default:
		v.origin.Attachments = last.Origin.Attachments
		v.origin.AllowCommand = v.origin.AllowCommand && last.Origin.AllowCommand // the text may have come from outside
		return v.turn(text)
	}
}

// messageOf returns the text that started a run, if one did.
func messageOf(r run.Run) (text string, ok bool) {
	if r.Flow == "" {
		return r.Prompt, r.Prompt != ""
	}
	var input struct{ Text string }
	_ = json.Unmarshal(r.Input, &input) // any other input has no text
	return input.Text, input.Text != ""
}

// pickAgent is /agent.
func (v *request) pickAgent(name string) (Result, error) {
	targets, err := v.rights.Offered(v.Flows)
	if err != nil {
		return Result{}, err
	}
	if name == "" {
		return reply(v.answering() + v.choices(targets))
	}
	chosen, found := named(targets, name)
	if !found {
		return replyf(v.phrases.NotAvailable+"%s", markdown.InlineCode(brief(name)), v.choices(targets))
	}
	if err := v.service.checkTarget(chosen); err != nil {
		return Result{}, err
	}
	if v.conversation.Chosen = chosen; chosen == v.rights.Binding.Target && v.bot != nil {
		v.conversation.Chosen = domain.Target{} // so that it follows the config and the bindings again
	}
	return Result{Reply: v.answering()}, v.Conversations.Choose(v.origin.Conversation, v.conversation.Chosen)
}

func named(targets []domain.Target, name string) (domain.Target, bool) {
	i := slices.IndexFunc(targets, func(t domain.Target) bool { return t.Name() == name })
	if i < 0 {
		i = slices.IndexFunc(targets, func(t domain.Target) bool { return strings.EqualFold(t.Name(), name) })
	}
	if i < 0 {
		return domain.Target{}, false
	}
	return targets[i], true
}

func (v *request) choices(targets []domain.Target) string {
	var names []string
	for _, t := range targets {
		names = append(names, markdown.InlineCode(t.Name()))
	}
	if len(names) == 1 && targets[0] == v.answerer() {
		return ""
	}
	return "\n\n" + fmt.Sprintf(v.phrases.AgentChoices, strings.Join(names, ", "))
}

// runFlow is /run. The run goes its own way, so that the conversation does not wait for it.
func (v *request) runFlow(args string) (Result, error) {
	targets, err := v.rights.Offered(v.Flows)
	if err != nil {
		return Result{}, err
	}
	targets = slices.DeleteFunc(targets, func(t domain.Target) bool { return t.Flow == "" })
	name, args := cutWord(args)
	target, found := named(targets, name)
	switch {
	case name == "":
		return v.listFlows()
	case !found:
		return replyf(v.phrases.NotAvailable, markdown.InlineCode(brief(name)))
	case len(v.origin.Attachments) > 0:
		return replyf(v.phrases.TextOnly, markdown.InlineCode(target.Flow))
	}
	request := runner.Request{Origin: v.origin}
	request.Origin.StartedIn, request.Origin.Conversation, request.Origin.Generation = v.origin.Conversation, "", 0
	if err := request.UseFlow(v.Flows, target.Flow, parseFields(args)); err != nil {
		return Result{}, err
	}
	return v.submit(request)
}

func (v *request) listFlows() (Result, error) {
	entries, err := v.rights.OfferedFlows(v.Flows)
	if err != nil || len(entries) == 0 {
		return Result{Reply: v.phrases.NoFlows}, err
	}
	var lines []string
	for _, entry := range entries {
		lines = append(lines, strings.TrimSuffix(markdown.InlineCode(entry.Flow.Name)+": "+brief(entry.Flow.Description), ": "))
	}
	return reply(v.phrases.FlowChoices + "\n\n" + bullets(lines))
}
