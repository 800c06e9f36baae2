package chat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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

	// rights are the sender's, in this chat.
	rights access.Rights
	// bot is nil for a message from the API.
	bot *Bot
	// origin is given to any turn that the message starts.
	origin       run.Origin
	conversation domain.Conversation
	// key identifies the message, and quote is the text that it quotes.
	key, quote string
}

// An Result is what came of a message: the Run that it started, or Errand's own Reply, in Markdown.
// It has neither for a repeat.
type Result struct {
	Run, Reply string
	// keyUsed means that the message's key is stored already, with what the message did.
	keyUsed bool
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
	current := s.setup.Load()
	return &request{
		Deps: &s.deps, service: s, phrases: current.phrases, zone: current.zone,
		rights: rights, origin: origin, conversation: conversation,
	}, nil
}

// hear acts on a message. A refusal becomes its Reply, so an error means that it can be tried again.
func (v *request) hear(text string) (outcome Result, err error) {
	if len(text) > runner.MaxPrompt {
		return replyf(v.phrases.TooLong, runner.MaxPrompt>>10)
	}
	if cmd, args := parseCommand(text); cmd == nil {
		outcome, err = v.prompt(text)
	} else if repeat, failed := v.isRepeat(); repeat || failed != nil {
		return Result{}, failed
	} else {
		outcome, err = cmd.do(v, args)
	}
	if errs.IsRefusal(err) {
		return reply(v.phrases.Refused + "\n" + markdown.CodeBlock(err.Error()))
	}
	return outcome, err
}

// isRepeat is for what must not be done twice, and is not stored under the message's key.
func (v *request) isRepeat() (bool, error) {
	if v.key == "" {
		return false, nil
	}
	_, known, err := v.Inbox.Lookup(v.key)
	return known, err
}

// answerer returns who answers in the conversation. A choice lapses once it is no longer on offer.
func (v *request) answerer() domain.Target {
	if chosen := v.conversation.Chosen; chosen.Name() != "" && v.rights.Offers(chosen) {
		return chosen
	}
	return v.rights.Binding.Target
}

// inGroup reports whether other people can read the reply.
func (v *request) inGroup() bool { return v.origin.ReplyTo != nil && v.origin.ReplyTo.Group }

// canShow reports whether a reply may mention something that reports to the given chat. A group is
// shown only its own things.
func (v *request) canShow(chat *run.Destination) bool {
	return !v.inGroup() || v.origin.ReplyTo.SameChat(chat)
}

// unfinishedHere lists the sender's unfinished runs that belong to this conversation or this thread.
func (v *request) unfinishedHere() ([]run.Run, error) {
	runs, err := v.Runs.ListUnfinishedOf(v.rights.Person)
	return slices.DeleteFunc(runs, func(r run.Run) bool {
		here := cmp.Or(r.Origin.Conversation, r.Origin.StartedIn) == v.origin.Conversation || r.Origin.ReplyTo.SameThread(v.origin.ReplyTo)
		return !here || !v.canShow(r.Origin.ReplyTo)
	}), err
}
