package chat

import (
	"errors"
	"slices"
	"time"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/budget"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
)

// handlePrompt handles a message that is not a command. The message answers a pending input request if there
// is one, and otherwise starts a turn.
func (req *request) handlePrompt(text string) (Result, error) {
	queue, err := req.Runner.Queue(req.origin.Conversation)
	if err != nil {
		return Result{}, err
	}
	if q, err := req.questionAnsweredBy(text, queue); err != nil || q != nil {
		if repeat, repeatErr := req.isRepeat(); err != nil || repeat || repeatErr != nil {
			return Result{}, errors.Join(err, repeatErr)
		}
		return req.answerQuestion(*q, response{text: text})
	}
	text = withQuote(text, req.quote)
	if req.rights.Rules.Busy == "steer" {
		if result, steered, err := req.steer(queue, text); steered || err != nil {
			return result, err
		}
	}
	if text, err = req.withDiscussion(text); err != nil {
		return Result{}, err
	}
	if req.rights.Rules.Busy == "merge" && len(queue) > 1 {
		if result, merged, err := req.merge(queue[len(queue)-1], text); merged || err != nil {
			return req.noteOpenQuestion(result, queue), err
		}
	}
	result, err := req.startTurn(text)
	if err == nil && result.Run != "" && req.rights.Rules.Busy == "interrupt" {
		return result, req.cancelOwnRuns(queue)
	}
	return req.noteOpenQuestion(result, queue), err
}

// startTurn submits the conversation's next run.
func (req *request) startTurn(text string) (Result, error) {
	target := req.target()
	if len(text) > runner.MaxPrompt {
		return replyf(req.phrases.TooLong, runner.MaxPrompt>>10)
	}
	submission := runner.Request{Agent: target.Agent, Prompt: text, Hold: req.hold}
	if req.rights.Rules.IdleReset > 0 {
		if err := req.resetIfIdle(); err != nil {
			return Result{}, err
		}
		submission.TxOps = []store.TxOp{store.SetLastRun(req.origin.Conversation)}
	}
	submission.Origin = req.origin
	if target.Flow != "" {
		if err := submission.UseFlow(req.Flows, target.Flow, nil); err != nil {
			return Result{}, err
		}
		submission.Input = map[string]any{"text": text}
	}
	return req.submit(submission)
}

func (req *request) submit(submission runner.Request) (Result, error) {
	switch files, flow := submission.Origin.Attachments, submission.Flow; {
	case len(files) > blob.MaxCount || slices.ContainsFunc(files, func(a channel.Attachment) bool { return a.Size > blob.MaxSize }):
		return replyf(req.phrases.FilesTooLarge, blob.MaxCount, blob.MaxSize>>20)
	case flow != nil && !flow.TakesFiles && slices.ContainsFunc(files, func(a channel.Attachment) bool { return !a.Voice }):
		return replyf(req.phrases.TextOnly, markdown.InlineCode(flow.Name))
	}
	submission.Key, submission.By, submission.Origin.Project = req.key, req.rights.Principal, req.project()
	id, isNew, err := req.Runner.Submit(submission)
	switch exceeded, isOverBudget := errors.AsType[*budget.ExceededError](err); {
	case isOverBudget && req.bot != nil && req.bot.isPublic():
		return reply(req.phrases.BudgetUsedUp)
	case isOverBudget:
		return reply(req.phrases.Refused + "\n\n" + budget.Describe(exceeded.Limit, req.phrases))
	case errors.Is(err, access.ErrDailyLimit):
		return replyf(req.phrases.DailyLimit, req.rights.Rules.DailyTurns)
	case errors.Is(err, runner.ErrQueueFull):
		return replyf(req.phrases.QueueFull, runner.MaxQueued)
	case err != nil || !isNew:
		return Result{}, err
	}
	req.Files.Prefetch(submission.Origin)
	return Result{Run: id}, nil
}

func (req *request) resetIfIdle() error {
	if req.conversation.LastRun == "" {
		return nil
	}
	last, err := req.Runs.Get(req.conversation.LastRun)
	pruned := errors.Is(err, errs.ErrNotFound)
	if !pruned && (err != nil || last.Ended.IsZero() || time.Since(last.Ended) < req.rights.Rules.IdleReset) {
		return err
	}
	return req.resetConversation()
}

// resetConversation makes the conversation's later turns start in new agent sessions.
func (req *request) resetConversation() error {
	generation, err := req.Conversations.Reset(req.origin.Conversation)
	if err != nil {
		return err
	}
	req.origin.Generation = generation
	req.Runner.Release(req.origin.Conversation)
	return nil
}

// merge appends text to the last queued turn, if that turn is from the same sender and has not started.
func (req *request) merge(id, text string) (result Result, merged bool, err error) {
	if repeat, err := req.isRepeat(); repeat || err != nil {
		return result, true, err
	}
	last, err := req.Runs.Get(id)
	if err != nil && !errors.Is(err, errs.ErrNotFound) { // A queued run may not be stored yet.
		return result, false, err
	}
	compatible := last.Origin.Person() == req.rights.Person && last.Origin.ReplyTo.SameThread(req.origin.ReplyTo) &&
		last.Origin.Generation == req.origin.Generation && last.Agent == req.target().Agent && last.Flow == "" && last.Origin.Warning == req.origin.Warning
	if !compatible || len(req.origin.Attachments) > 0 || len(last.Prompt+"\n\n"+text) > runner.MaxPrompt {
		return result, false, nil
	}
	if err = req.Runner.Amend(id, run.Amend{Key: req.key, Text: text}); errs.IsRefusal(err) {
		return result, false, nil
	}
	return Result{Reply: req.phrases.Merged, keyUsed: true}, true, err
}

// cancelOwnRuns cancels the sender's runs among ids, from last to first so that no queued run starts.
func (req *request) cancelOwnRuns(ids []string) error {
	for _, id := range slices.Backward(ids) {
		r, err := req.Runs.Get(id)
		if err == nil && r.Origin.Person() == req.rights.Person {
			err = req.service.cancel(id, req.rights.Person)
		}
		if err != nil && !errors.Is(err, errs.ErrNotFound) { // A queued run may not be stored yet.
			return err
		}
	}
	return nil
}
