package chat

import (
	"strings"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
)

// An Message is what the token's holder writes in a conversation of their own.
type Message struct {
	// Conversation is its key, and Key, if any, makes the message safe to repeat.
	Conversation, Key string
	// Agent, if any, is chosen for this message and the later ones.
	Agent, Text string
	// Files are ids from the shelf.
	Files []string
}

// Handle takes the holder's message as a bot would, commands included.
func (s *Service) Handle(by identity.Principal, u Message) (Result, error) {
	v, err := s.apiRequest(by, u.Conversation)
	if err != nil {
		return Result{}, err
	}
	for _, id := range u.Files {
		file, err := s.deps.Files.Get(id)
		if err != nil {
			return Result{}, err
		}
		v.origin.Attachments = append(v.origin.Attachments, channel.Attachment{Ref: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size})
	}
	if strings.TrimSpace(u.Text) == "" && len(u.Files) == 0 {
		return Result{}, errs.Refuse(errs.ErrInvalid, "the message is empty")
	}
	if chosen := v.rights.Target(u.Agent); u.Agent != "" && chosen != v.conversation.Chosen {
		if err = s.checkTarget(chosen); err != nil {
			return Result{}, s.checkTarget(domain.Target{Agent: u.Agent})
		}
		if err = s.deps.Conversations.Choose(u.Conversation, chosen); err != nil {
			return Result{}, err
		}
		v.conversation.Chosen = chosen
	}
	v.key = u.Key
	outcome, err := v.hear(u.Text)
	switch cmd, _ := parseCommand(u.Text); {
	case err != nil || u.Key == "":
	case outcome == (Result{}):
		outcome.Run, _, err = s.deps.Inbox.Lookup(u.Key)
	case cmd != nil:
		err = s.deps.Inbox.Record(u.Key)
	}
	return outcome, err
}

// Target returns who answers in one of the holder's conversations.
func (s *Service) Target(by identity.Principal, conversation string) (domain.Target, error) {
	v, err := s.apiRequest(by, conversation)
	if err != nil {
		return domain.Target{}, err
	}
	return v.answerer(), nil
}

func (s *Service) apiRequest(by identity.Principal, conversation string) (*request, error) {
	if err := by.Check(identity.UseAPI); err != nil {
		return nil, err
	}
	rights, err := s.deps.Access.Rights(by, nil)
	if err != nil {
		return nil, err
	}
	return s.newRequest(rights, run.Origin{Source: "api", Conversation: conversation})
}

// Send owes text, and files from the shelf, to CHANNEL/CHAT. It returns the id that their deliveries'
// ids begin with. With a key that is known it owes nothing more.
func (s *Service) Send(to, text string, fileIDs []string, key string) (id string, err error) {
	name, chat, _ := strings.Cut(to, "/")
	b, err := s.bot(name)
	switch {
	case chat == "":
		return "", errs.Refuse(errs.ErrInvalid, "%q is not CHANNEL/CHAT; /whoami in a chat shows it", to)
	case err != nil:
		return "", err
	case len(text) > runner.MaxPrompt || len(fileIDs) > blob.MaxCount:
		return "", errs.Refuse(errs.ErrTooLarge, "a message can have %d KiB of text and %d files", runner.MaxPrompt>>10, blob.MaxCount)
	case !delivery.Fits(text, b.channel.Limits()):
		return "", errs.Refuse(errs.ErrTooLarge, "the text would be more than %d messages on %s; send it as a file", delivery.MaxParts, name)
	}
	destination := run.Destination{Channel: name, Account: b.account, Address: channel.Address{Chat: chat}}
	var messages []run.Message
	if strings.TrimSpace(text) != "" {
		messages = append(messages, run.Message{To: destination, Text: text})
	}
	for _, id := range fileIDs {
		file, err := s.deps.Files.Get(id)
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
