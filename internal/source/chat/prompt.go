package chat

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
)

// withoutText stands in for the text of a message that has only files or a quote.
const withoutText = "(This came with no text of its own.)"

var lineBreak = regexp.MustCompile(`\r\n|[\n\r\v\f\x{85}\x{2028}\x{2029}]`)

// prompt handles a message that is no command: as the answer that is being waited for, or else as a turn.
func (v *request) prompt(text string) (Result, error) {
	line, err := v.Runner.Queue(v.origin.Conversation)
	if err != nil {
		return Result{}, err
	}
	if q, err := v.awaitedBy(text, line); err != nil || q != nil {
		if repeat, failed := v.isRepeat(); err != nil || repeat || failed != nil {
			return Result{}, errors.Join(err, failed)
		}
		return v.settle(*q, text, true)
	}
	if strings.TrimSpace(text) == "" {
		text = withoutText
	}
	if quote := strings.TrimSpace(v.quote); quote != "" {
		text = "> " + lineBreak.ReplaceAllString(quote, "\n> ") + "\n\n" + text
	}
	if v.rights.Rules.Busy == "merge" && len(line) > 1 {
		if outcome, merged, err := v.merge(line[len(line)-1], text); merged || err != nil {
			return outcome, err
		}
	}
	outcome, err := v.turn(text)
	if err == nil && outcome.Run != "" && v.rights.Rules.Busy == "interrupt" {
		err = v.interrupt(line)
	}
	return outcome, err
}

// turn starts the conversation's next run.
func (v *request) turn(text string) (Result, error) {
	target, attachments := v.answerer(), v.origin.Attachments
	switch {
	case len(text) > runner.MaxPrompt:
		return replyf(v.phrases.TooLong, runner.MaxPrompt>>10)
	case len(attachments) > blob.MaxCount || slices.ContainsFunc(attachments, func(a channel.Attachment) bool { return a.Size > blob.MaxSize }):
		return replyf(v.phrases.FilesTooLarge, blob.MaxCount, blob.MaxSize>>20)
	case len(attachments) > 0 && target.Flow != "":
		return replyf(v.phrases.TextOnly, markdown.InlineCode(target.Flow))
	}
	request := runner.Request{Agent: target.Agent, Prompt: text}
	if v.rights.Rules.IdleReset > 0 {
		if err := v.renewIfIdle(); err != nil {
			return Result{}, err
		}
		request.TxOps = []store.TxOp{store.SetLastRun(v.origin.Conversation)}
	}
	if request.Origin = v.origin; target.Flow != "" {
		if err := request.UseFlow(v.Flows, target.Flow, nil); err != nil {
			return Result{}, err
		}
		request.Input = map[string]any{"text": text}
	}
	return v.submit(request)
}

func (v *request) submit(request runner.Request) (Result, error) {
	if err := v.Access.CheckDailyLimit(v.rights); errors.Is(err, access.ErrDailyLimit) {
		return replyf(v.phrases.DailyLimit, v.rights.Rules.DailyTurns)
	} else if err != nil {
		return Result{}, err
	}
	request.Key, request.By = v.key, v.rights.Principal
	id, fresh, err := v.Runner.Submit(request)
	switch {
	case errors.Is(err, runner.ErrQueueFull):
		return replyf(v.phrases.QueueFull, runner.MaxQueued)
	case err != nil || !fresh:
		return Result{}, err
	}
	v.Files.Prefetch(request.Origin)
	return Result{Run: id}, nil
}

func (v *request) renewIfIdle() error {
	if v.conversation.LastRun == "" {
		return nil
	}
	last, err := v.Runs.Get(v.conversation.LastRun)
	pruned := errors.Is(err, errs.ErrNotFound)
	if !pruned && (err != nil || last.Ended.IsZero() || time.Since(last.Ended) < v.rights.Rules.IdleReset) {
		return err
	}
	return v.renew()
}

// renew has the conversation's later turns start in new sessions.
func (v *request) renew() error {
	if err := v.Conversations.Reset(v.origin.Conversation); err != nil {
		return err
	}
	v.origin.Generation++
	v.Runner.Release(v.origin.Conversation)
	return nil
}

// merge adds text to the last turn in line, if that is the sender's own and has not started.
func (v *request) merge(id, text string) (outcome Result, merged bool, err error) {
	if repeat, err := v.isRepeat(); repeat || err != nil {
		return outcome, true, err
	}
	last, err := v.Runs.Get(id)
	if err != nil && !errors.Is(err, errs.ErrNotFound) { // one in line may be on its way to the ledger
		return outcome, false, err
	}
	alike := last.Origin.Person() == v.rights.Person && last.Origin.ReplyTo.SameThread(v.origin.ReplyTo) &&
		last.Origin.Generation == v.origin.Generation && last.Agent == v.answerer().Agent
	if !alike || len(v.origin.Attachments) > 0 || len(last.Prompt+"\n\n"+text) > runner.MaxPrompt {
		return outcome, false, nil
	}
	if err = v.Runner.Amend(id, text, v.key); errs.IsRefusal(err) {
		return outcome, false, nil
	}
	return Result{Reply: v.phrases.Merged, keyUsed: true}, true, err
}

// interrupt cancels those of the runs that are the sender's own, the last first so that none starts.
func (v *request) interrupt(ids []string) error {
	for _, id := range slices.Backward(ids) {
		r, err := v.Runs.Get(id)
		if err == nil && r.Origin.Person() == v.rights.Person {
			err = v.service.cancel(id, v.rights.Person)
		}
		if err != nil && !errors.Is(err, errs.ErrNotFound) { // one in line may be on its way to the ledger
			return err
		}
	}
	return nil
}

// cancel stops a run, unless it has just ended.
func (s *Service) cancel(id string, by identity.Person) error {
	if err := s.deps.Runner.Cancel(id, run.Cancel{By: by.String()}); !errors.Is(err, errs.ErrConflict) {
		return err
	}
	return nil
}
