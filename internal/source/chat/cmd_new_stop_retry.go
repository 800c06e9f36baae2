package chat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/text/markdown"
)

// handleNew resets the conversation. Any text after the command is the first prompt.
// In a group where others have taken part, it needs the word "all".
func (req *request) handleNew(args string) (Result, error) {
	if req.inGroup() && strings.EqualFold(args, "all") {
		args = ""
	} else if req.inGroup() {
		other, err := req.Runs.LastOfOthers(req.origin)
		if err != nil || other.Conversation != "" && other.Generation == req.origin.Generation {
			return Result{Reply: req.phrases.SharedConversation}, err
		}
	}
	queue, err := req.Runner.Queue(req.origin.Conversation)
	if err == nil {
		err = req.cancelOwnRuns(queue)
	}
	if err == nil {
		err = req.resetConversation()
	}
	req.conversation.LastRun = ""
	if err == nil && args != "" {
		if args, err = req.withDiscussion(args); err != nil {
			return Result{}, err
		}
		return req.startTurn(args)
	}
	return Result{Reply: req.phrases.ConversationReset}, err
}

// handleStop, without an id, stops the sender's turns in this chat, and lists the flows that continue.
func (req *request) handleStop(id string) (Result, error) {
	if id != "" {
		return req.stopRun(id)
	}
	runs, err := req.unfinishedRuns()
	if err != nil || len(runs) == 0 {
		return Result{Reply: req.phrases.NothingRunning}, err
	}
	var stopped int
	var others, lines []string
	for _, r := range slices.Backward(runs) { // Going from last to first keeps queued runs from starting.
		if !isTurn(r) {
			others = append(others, fmt.Sprintf("%s: `/stop %s`", markdown.InlineCode(abbreviate(cmp.Or(r.Flow, r.Prompt))), r.ID))
			continue
		}
		if err := req.service.cancel(r.ID, req.rights.Person); err != nil {
			return Result{}, err
		}
		stopped++
	}
	if stopped > 0 {
		lines = append(lines, fmt.Sprintf(req.phrases.Stopped, stopped))
	}
	if len(others) > 0 {
		lines = append(lines, req.phrases.NotStopped, bullets(others[:min(len(others), maxListed)]))
	}
	return reply(strings.Join(lines, "\n\n"))
}

// isTurn reports whether a run is answering a chat message. A flow counts, unless it waits for a person.
func isTurn(r run.Run) bool {
	return r.Origin.Schedule == nil && (r.Flow == "" || r.Origin.Conversation != "" && r.Status != run.Waiting)
}

func (req *request) stopRun(id string) (Result, error) {
	r, found, err := req.findRun(id)
	switch {
	case err != nil || !found:
		return Result{Reply: req.phrases.NoSuchRun}, err
	case r.Status.Ended():
		return reply(req.phrases.NothingRunning)
	}
	return Result{Reply: fmt.Sprintf(req.phrases.Stopped, 1)}, req.service.cancel(r.ID, req.rights.Person)
}

// findRun returns the run with the given id, if the sender may manage it.
func (req *request) findRun(id string) (r run.Run, found bool, err error) {
	if r, err = req.Runs.Get(strings.ToLower(id)); errors.Is(err, errs.ErrNotFound) {
		return r, false, nil
	}
	return r, err == nil && req.rights.CanManage(r.Origin.Work()), err
}

// handleRetry resumes an interrupted run, or sends the prompt of an ended run again.
func (req *request) handleRetry(id string) (Result, error) {
	last, err := req.Runs.Last(req.rights.Person, req.origin.Conversation)
	if id != "" {
		var found bool
		if last, found, err = req.findRun(id); !found {
			return Result{Reply: req.phrases.NoSuchRun}, err
		}
	}
	text := last.Text()
	switch {
	case err != nil:
		return Result{}, err
	case last.Status == run.Interrupted:
		return Result{Reply: req.phrases.Retrying}, req.Runner.Resolve(last.ID, run.Resolve{Action: "retry", By: req.rights.String()})
	case last.ID != "" && !last.Status.Ended():
		return reply(req.phrases.StillRunning)
	case text == "" || last.Origin.LateOutput != "" || last.Origin.Conversation != req.origin.Conversation || !req.canShow(last.Origin.ReplyTo):
		return reply(req.phrases.NothingToRetry)
	case last.Origin.Git != "" && last.Status == run.Succeeded: // a second /undo would take back more
		return reply(req.phrases.NothingToRetry)
	case last.Origin.Git != "":
		req.reviewed = last.Origin.Reviewed
		return req.handle(text)
	default:
		req.origin.Attachments, req.origin.Warning = last.Attachments(), last.Origin.Warning
		req.origin.AllowCommand = req.origin.AllowCommand && last.Origin.AllowCommand // The original text may not have been trusted.
		return req.startTurn(text)
	}
}
