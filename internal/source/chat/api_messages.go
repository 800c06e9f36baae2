package chat

import (
	"cmp"
	"strings"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
)

// A Conversation is one that the API takes part in.
type Conversation struct {
	Key string
	// Chat comes from FindChat, if the conversation is a chat's. Its agent and project are then the defaults.
	Chat *run.Origin
}

// A Message is a message that arrives through the API instead of a channel.
type Message struct {
	// Conversation and Chat are the fields of a Conversation. Key is an optional idempotency key.
	Conversation, Key string
	Chat              *run.Origin
	// Agent and Project, if set, select the agent or flow, and the project, for this message and later ones.
	Agent, Project, Text string
	// Files are the ids of uploaded files.
	Files []string
	// Reviewed, if set, is the state of the checkout that the sender has looked at before /undo, /push or /pr.
	Reviewed string
	// TraceParent becomes that of a run which the message starts.
	TraceParent string
}

// Handle handles an API message in the same way as a chat message, including commands.
func (s *Service) Handle(by identity.Principal, m Message) (Result, error) {
	req, err := s.apiRequest(by, Conversation{m.Conversation, m.Chat})
	if err != nil {
		return Result{}, err
	}
	if req.origin.Attachments, err = s.deps.Files.Uploads(by.Person, m.Files); err != nil {
		return Result{}, err
	}
	if strings.TrimSpace(m.Text) == "" && len(m.Files) == 0 {
		return Result{}, errs.Refuse(errs.ErrInvalid, "the message is empty")
	}
	if chosen := req.rights.Target(m.Agent); m.Agent != "" && chosen != req.conversation.Chosen {
		if err = req.rights.CheckTarget(chosen); err != nil {
			return Result{}, err
		}
		if err = s.checkTarget(chosen); err != nil && by.Can(identity.UseAnyTarget) {
			err = s.checkTarget(domain.Target{Agent: m.Agent}) // This error lists every agent.
		}
		if err != nil {
			return Result{}, err
		}
		if err = s.deps.Conversations.Choose(m.Conversation, chosen); err != nil {
			return Result{}, err
		}
		req.conversation.Chosen = chosen
	}
	if err := req.useProject(m.Project); err != nil {
		return Result{}, err
	}
	req.key, req.reviewed, req.origin.TraceParent = m.Key, m.Reviewed, m.TraceParent
	result, err := req.handle(m.Text)
	cmd, _ := parseCommand(m.Text)
	switch {
	case err != nil || m.Key == "":
	case result == (Result{}):
		result.Run, _, err = s.deps.Inbox.Lookup(m.Key)
	case cmd != nil:
		err = s.deps.Inbox.Record(m.Key)
	}
	return result, err
}

// Target returns the agent or flow that answers in an API conversation.
func (s *Service) Target(by identity.Principal, conversation Conversation) (domain.Target, error) {
	req, err := s.apiRequest(by, conversation)
	if err != nil {
		return domain.Target{}, err
	}
	return req.target(), nil
}

// Checkout returns the checkout that /diff, /undo, /push and /pr use in an API conversation. Its Project may be empty.
func (s *Service) Checkout(by identity.Principal, conversation Conversation) (run.Checkout, error) {
	req, err := s.apiRequest(by, conversation)
	if err != nil {
		return run.Checkout{}, err
	}
	return req.origin.Checkout(), nil
}

// Join puts a run that the API starts into a conversation, whose Key may be empty. A turn gets the named project, or
// else the conversation's. In a chat's conversation, it gets that chat's agent unless it names one.
func (s *Service) Join(submission *runner.Request, conversation Conversation, project string, isFlow bool) error {
	req, err := s.apiRequest(submission.By, conversation)
	if err == nil {
		err = req.useProject(project)
	}
	if err != nil {
		return err
	}
	submission.Origin = req.origin
	submission.Origin.Project = req.project()
	if conversation.Chat != nil && !isFlow {
		submission.Agent = cmp.Or(submission.Agent, req.target().Agent)
	}
	return nil
}

func (s *Service) apiRequest(by identity.Principal, conversation Conversation) (*request, error) {
	if err := cmp.Or(by.Check(identity.UseAPI), by.Check(identity.StartRuns)); err != nil {
		return nil, err
	}
	rights, err := s.deps.Access.Rights(by, nil)
	if err != nil {
		return nil, err
	}
	origin := run.Origin{Source: "api", Name: by.Name, Conversation: conversation.Key}
	if conversation.Chat != nil {
		if conversation.Chat.ReplyTo.Group {
			origin.Speaker = by.String()
		}
		inChat, err := s.deps.Access.RightsOf(*conversation.Chat)
		if err != nil {
			return nil, err
		}
		rights.Binding, rights.Rules.Project = inChat.Binding, inChat.Rules.Project
	}
	return s.newRequest(rights, origin)
}

// Send queues text and a person's uploads for delivery to CHANNEL/CHAT. It returns the id prefix that the
// deliveries share. If the idempotency key has been used before, it queues nothing.
func (s *Service) Send(by identity.Person, to, text string, fileIDs []string, key string) (id string, err error) {
	if key != "" { // A repeated request gets its result even if the channel or the uploads have been removed.
		if first, known, err := s.deps.Inbox.Lookup(key); known || err != nil {
			id, _, _ = strings.Cut(first, "-")
			return id, err
		}
	}
	destination, isAddress := run.ParseAddress(to)
	b, err := s.bot(destination.Channel)
	switch {
	case !isAddress:
		return "", errs.Refuse(errs.ErrInvalid, "%q is not CHANNEL/CHAT; /whoami in a chat shows it", to)
	case err != nil:
		return "", err
	case len(text) > runner.MaxPrompt || len(fileIDs) > blob.MaxCount:
		return "", errs.Refuse(errs.ErrTooLarge, "a message can have %d KiB of text and %d files", runner.MaxPrompt>>10, blob.MaxCount)
	case !delivery.Fits(text, b.channel.Limits()):
		return "", errs.Refuse(errs.ErrTooLarge, "the text would be more than %d messages on %s; send it as a file", delivery.MaxParts, b.name)
	}
	destination.Account = b.account
	var messages []run.Message
	if strings.TrimSpace(text) != "" {
		messages = append(messages, run.Message{To: destination, Text: text})
	}
	for _, id := range fileIDs {
		file, err := s.deps.Files.Get(by, id)
		if err != nil {
			return "", err
		}
		messages = append(messages, run.Message{To: destination, Text: file.Name, Extras: run.Extras{File: &file}})
	}
	if len(messages) == 0 {
		return "", errs.Refuse(errs.ErrInvalid, "the message is empty")
	}
	err = s.post(key, messages...)
	first := messages[0].ID
	if err == nil && key != "" {
		first, _, err = s.deps.Inbox.Lookup(key)
	}
	id, _, _ = strings.Cut(first, "-")
	return id, err
}
