package chat

import (
	"errors"
	"fmt"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
)

// handleEdit handles the new version of the message that has the key original.
func (req *request) handleEdit(original, text string) (Result, error) {
	if repeat, err := req.isRepeat(); repeat || err != nil {
		return Result{}, err
	}
	id, known, err := req.Inbox.Lookup(original)
	if err != nil {
		return Result{}, err
	}
	if !known { // The first version did not address the bot, or has not arrived yet. This one takes its place.
		req.key = original
		return req.handle(text)
	}
	r, err := req.Runs.Get(id)
	if errors.Is(err, errs.ErrNotFound) || err == nil && r.Origin.Person() != req.rights.Person {
		return reply(req.phrases.EditTooLate)
	} else if err != nil {
		return Result{}, err
	}
	prompt := withQuote(text, req.quote)
	cmd, _ := parseCommand(text)
	switch old := r.TextOf(original); {
	case strings.TrimSpace(old) == strings.TrimSpace(req.Redactor.String(prompt)):
		return Result{}, req.Inbox.Record(req.key) // Only its formatting has changed.
	case len(r.Text())-len(old)+len(prompt) > runner.MaxPrompt:
		return replyf(req.phrases.TooLong, runner.MaxPrompt>>10)
	case cmd != nil && r.Status == run.Queued && len(r.Metadata.Joins) == 0: // It was a mistyped command.
		if err := req.service.cancel(r.ID, req.rights.Person); err != nil {
			return Result{}, err
		}
		return req.handle(text)
	}
	switch err := req.Runner.Edit(r.ID, run.Edit{Key: original, Text: prompt}, req.key); {
	case !errs.IsRefusal(err):
		return Result{Reply: req.phrases.EditTaken, keyUsed: true}, err
	case r.Status.Ended():
		return reply(req.phrases.EditTooLate)
	}
	return reply(req.phrases.EditTooLate + " " + fmt.Sprintf(req.phrases.HowToStop, r.ID))
}
