package chat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/runner"
	"errand/internal/text/i18n"
	"errand/internal/text/markdown"
)

// A request is one message that is being handled.
type request struct {
	*Deps
	service *Service
	phrases *i18n.Phrases
	zone    *time.Location

	// rights are the sender's rights in this chat.
	rights access.Rights
	// bot is nil, and message is empty, for a message from the API.
	bot     *Bot
	message channel.Message
	// origin becomes the origin of any run that the message starts.
	origin       run.Origin
	conversation domain.Conversation
	// key is the message's idempotency key, and quote is the text that the message quotes.
	key, quote string
	// reviewed is that of an API Message.
	reviewed string
	// hold is how long the message's run waits for the rest of a paste.
	hold time.Duration
}

// A Result is the effect of a message: the id of the Run that it started, or Errand's own Reply in Markdown.
// Both are empty for a repeated message.
type Result struct {
	Run, Reply string
	// keyUsed means that the message's key has already been stored, together with the message's effect.
	keyUsed bool
	// unmasked means that the Reply has a sign-in link, which must reach the chat whole.
	unmasked bool
}

func replyf(format string, args ...any) (Result, error) {
	return Result{Reply: fmt.Sprintf(format, args...)}, nil
}

func reply(text string) (Result, error) { return Result{Reply: text}, nil }

func (s *Service) newRequest(rights access.Rights, origin run.Origin) (*request, error) {
	conversation, err := s.deps.Conversations.Get(origin.Conversation)
	if err != nil {
		return nil, err
	}
	origin.Generation, origin.AllowCommand = conversation.Generation, rights.Can(identity.UseAgentCommands)
	origin.Settings = conversation.Settings
	origin.Project = rights.Project(conversation.Project)
	current := s.settings.Load()
	return &request{
		Deps: &s.deps, service: s, phrases: current.phrases, zone: current.zone,
		rights: rights, origin: origin, conversation: conversation,
	}, nil
}

// handle runs a command or a prompt. A refusal becomes the Reply, so after an error the message can be retried.
func (req *request) handle(text string) (result Result, err error) {
	if len(text) > runner.MaxPrompt {
		return replyf(req.phrases.TooLong, runner.MaxPrompt>>10)
	}
	if cmd, args := parseCommand(text); cmd == nil {
		result, err = req.handlePrompt(text)
	} else if repeat, repeatErr := req.isRepeat(); repeat || repeatErr != nil {
		return Result{}, repeatErr
	} else {
		result, err = cmd.handle(req, args)
	}
	if errs.IsRefusal(err) {
		return reply(req.withReason(req.phrases.Refused, err))
	}
	return result, err
}

// withReason puts an error below a phrase, in the same language.
func (req *request) withReason(phrase string, err error) string {
	return phrase + "\n" + markdown.CodeBlock(req.phrases.Translate(err.Error()))
}

// isRepeat reports whether the message was handled before. Actions that do not store its key call this first.
func (req *request) isRepeat() (bool, error) {
	if req.key == "" {
		return false, nil
	}
	_, known, err := req.Inbox.Lookup(req.key)
	return known, err
}

// target returns the agent or flow that answers in the conversation. A choice made with /agent applies only
// while the config still offers it.
func (req *request) target() domain.Target {
	if chosen := req.conversation.Chosen; chosen.Name() != "" && req.rights.Offers(chosen) {
		return chosen
	}
	return req.rights.Binding.Target
}

// project returns the conversation's project, as a request for a run or a schedule names it.
func (req *request) project() string { return cmp.Or(req.origin.Project, config.NoProject) }

// inGroup reports whether other people can read the reply.
func (req *request) inGroup() bool { return req.origin.ReplyTo != nil && req.origin.ReplyTo.Group }

// canShow reports whether a reply may mention a run or schedule that reports to the given chat. A group sees
// only its own runs and schedules.
func (req *request) canShow(chat *run.Destination) bool {
	return !req.inGroup() || req.origin.ReplyTo.SameChat(chat)
}

// unfinishedRuns lists the sender's unfinished runs that belong to this conversation or this thread.
func (req *request) unfinishedRuns() ([]run.Run, error) {
	runs, err := req.Runs.ListUnfinishedOf(req.rights.Person)
	return slices.DeleteFunc(runs, func(r run.Run) bool {
		here := cmp.Or(r.Origin.Conversation, r.Origin.StartedIn) == req.origin.Conversation || r.Origin.ReplyTo.SameThread(req.origin.ReplyTo)
		return !here || !req.canShow(r.Origin.ReplyTo)
	}), err
}
