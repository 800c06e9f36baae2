package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
)

// startAfresh is /new. Any text after it is the first prompt.
func (v *visit) startAfresh(args string) (Outcome, error) {
	line, err := v.Runner.Line(v.origin.Conversation)
	if err == nil {
		err = v.interrupt(line)
	}
	if err == nil {
		err = v.renew()
	}
	if v.conversation.LastRun = ""; err == nil && args != "" {
		return v.turn(args)
	}
	return Outcome{Reply: v.phrases.Renewed}, err
}

// stop is /stop.
func (v *visit) stop(id string) (Outcome, error) {
	runs, err := v.unfinishedHere()
	if id != "" {
		named, found, err := v.ownRun(id)
		if err != nil || !found {
			return Outcome{Reply: v.phrases.NoSuchRun}, err
		}
		runs = slices.DeleteFunc([]run.Run{named}, func(r run.Run) bool { return r.Status.Ended() })
	}
	if err != nil || len(runs) == 0 {
		return Outcome{Reply: v.phrases.NothingRunning}, err
	}
	for _, r := range slices.Backward(runs) {
		if err := v.cancel(r.ID, v.person()); err != nil {
			return Outcome{}, err
		}
	}
	return replyf(v.phrases.Stopped, len(runs))
}

func (v *visit) ownRun(id string) (r run.Run, found bool, err error) {
	if r, err = v.Store.Run(strings.ToLower(id)); errors.Is(err, run.ErrNotFound) {
		return r, false, nil
	}
	return r, err == nil && v.owns(r), err
}

// retry is /retry: an interrupted run goes on, and the prompt of one that has ended is sent again.
func (v *visit) retry(id string) (Outcome, error) {
	last, err := v.Store.LastRun(v.person(), v.origin.Conversation)
	if id != "" {
		var found bool
		if last, found, err = v.ownRun(id); !found {
			return Outcome{Reply: v.phrases.NoSuchRun}, err
		}
	}
	switch text, isMessage := messageOf(last); {
	case err != nil:
		return Outcome{}, err
	case last.Status == run.Interrupted:
		return Outcome{Reply: v.phrases.Retrying}, v.Runner.Resolve(last.ID, run.Resolve{Action: "retry", By: v.person().String()})
	case last.ID != "" && !last.Status.Ended():
		return reply(v.phrases.StillRunning)
	case !isMessage || last.Origin.Conversation != v.origin.Conversation:
		return reply(v.phrases.NothingToRetry)
	default:
		v.origin.Attachments = last.Origin.Attachments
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
func (v *visit) pickAgent(name string) (Outcome, error) {
	targets, err := v.onOffer()
	if err != nil {
		return Outcome{}, err
	}
	if name == "" {
		return reply(v.answering() + v.choices(targets))
	}
	chosen, found := named(targets, name)
	if !found {
		return replyf(v.phrases.NotOnOffer+"%s", markdown.InlineCode(brief(name)), v.choices(targets))
	}
	if err := v.checkTarget(chosen); err != nil {
		return Outcome{}, err
	}
	if v.conversation.Chosen = chosen; chosen == v.usual && v.bot != nil {
		v.conversation.Chosen = store.Target{} // so that it follows the config and the bindings again
	}
	return Outcome{Reply: v.answering()}, v.Store.Choose(v.origin.Conversation, v.conversation.Chosen)
}

func named(targets []store.Target, name string) (store.Target, bool) {
	i := slices.IndexFunc(targets, func(t store.Target) bool { return t.Name() == name })
	if i < 0 {
		i = slices.IndexFunc(targets, func(t store.Target) bool { return strings.EqualFold(t.Name(), name) })
	}
	if i < 0 {
		return store.Target{}, false
	}
	return targets[i], true
}

func (v *visit) choices(targets []store.Target) string {
	var names []string
	for _, t := range targets {
		names = append(names, markdown.InlineCode(t.Name()))
	}
	if len(names) == 1 && targets[0] == v.answerer() {
		return ""
	}
	return "\n\n" + fmt.Sprintf(v.phrases.OnOffer, strings.Join(names, ", "))
}

// runFlow is /run. The run goes its own way, so that the conversation does not wait for it.
func (v *visit) runFlow(args string) (Outcome, error) {
	targets, err := v.onOffer()
	if err != nil {
		return Outcome{}, err
	}
	targets = slices.DeleteFunc(targets, func(t store.Target) bool { return t.Flow == "" })
	name, args := cutWord(args)
	target, found := named(targets, name)
	switch {
	case name == "":
		return v.listFlows(targets)
	case !found:
		return replyf(v.phrases.NotOnOffer, markdown.InlineCode(brief(name)))
	case len(v.origin.Attachments) > 0:
		return replyf(v.phrases.OnlyText, markdown.InlineCode(target.Flow))
	}
	request := runner.Request{Origin: v.origin}
	request.Origin.StartedIn, request.Origin.Conversation, request.Origin.Generation = v.origin.Conversation, "", 0
	if err := request.UseFlow(v.Library, target.Flow, parseFields(args)); err != nil {
		return Outcome{}, err
	}
	return v.submit(request)
}

func (v *visit) listFlows(targets []store.Target) (Outcome, error) {
	var lines []string
	for _, t := range targets {
		entry, err := v.Library.Find(t.Flow)
		if err == nil {
			lines = append(lines, strings.TrimSuffix(markdown.InlineCode(t.Flow)+": "+brief(entry.Flow.Description), ": "))
		} else if !run.IsRefusal(err) {
			return Outcome{}, err
		}
	}
	if len(lines) == 0 {
		return reply(v.phrases.NoFlows)
	}
	return reply(v.phrases.FlowsOnOffer + "\n\n" + bullets(lines))
}
