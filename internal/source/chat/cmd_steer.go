package chat

import (
	"errors"

	"errand/internal/agent"
	"errand/internal/core/errs"
)

// handleSteer adds text to the sender's running turn. If there is none, the text is an ordinary message.
func (req *request) handleSteer(text string) (Result, error) {
	if text == "" {
		return reply(req.phrases.SteerHelp)
	}
	queue, err := req.Runner.Queue(req.origin.Conversation)
	if err != nil {
		return Result{}, err
	}
	text = withQuote(text, req.quote)
	if result, steered, err := req.steer(queue, text); steered || err != nil {
		return result, err
	}
	if text, err = req.withDiscussion(text); err != nil {
		return Result{}, err
	}
	result, err := req.startTurn(text)
	return req.noteOpenQuestion(result, queue), err
}

// steer adds text to the first run in a queue, if that is the sender's own turn in the current session. Files
// and an agent's own commands need a turn of their own.
func (req *request) steer(queue []string, text string) (result Result, steered bool, err error) {
	if _, isCommand := agent.CommandName(text); len(queue) == 0 || isCommand || len(req.origin.Attachments) > 0 {
		return result, false, nil
	}
	if repeat, err := req.isRepeat(); repeat || err != nil {
		return result, true, err
	}
	running, err := req.Runs.Get(queue[0])
	if err != nil && !errors.Is(err, errs.ErrNotFound) { // A queued run may not be stored yet.
		return result, false, err
	}
	_, runsCommand := agent.CommandName(running.Prompt)
	isOwn := err == nil && req.rights.Is(running.Origin.Person()) && req.canShow(running.Origin.ReplyTo)
	if !isOwn || runsCommand || running.Origin.Generation != req.origin.Generation || running.Agent != req.target().Agent {
		return result, false, nil
	}
	if err = req.Runner.Steer(running.ID, text, req.rights.String(), req.key); errs.IsRefusal(err) {
		return result, false, nil
	}
	result.keyUsed = true
	if req.bot == nil || !req.origin.ReplyTo.SameThread(running.Origin.ReplyTo) { // The run tells its own chat.
		result.Reply = req.phrases.SteeredElsewhere
	}
	return result, true, err
}
