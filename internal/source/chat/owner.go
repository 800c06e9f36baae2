package chat

import (
	"strings"

	"errand/internal/channel"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// An Utterance is what the token's holder writes in a conversation of their own.
type Utterance struct {
	// Conversation is its key, and Key, if any, makes the message safe to repeat.
	Conversation, Key string
	// Agent, if any, is chosen for this message and the later ones.
	Agent, Text string
	// Files are ids from the shelf.
	Files []string
}

// Hear takes the holder's message as a bot would, commands included.
func (d *Desk) Hear(u Utterance) (Outcome, error) {
	v, err := d.ownVisit(u.Conversation)
	if err != nil {
		return Outcome{}, err
	}
	for _, id := range u.Files {
		file, err := d.Files.Get(id)
		if err != nil {
			return Outcome{}, err
		}
		v.origin.Attachments = append(v.origin.Attachments, channel.Attachment{Ref: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size})
	}
	if strings.TrimSpace(u.Text) == "" && len(u.Files) == 0 {
		return Outcome{}, run.Refuse(run.ErrInvalid, "the message is empty")
	}
	if chosen := d.target(u.Agent); u.Agent != "" && chosen != v.conversation.Chosen {
		if err = d.checkTarget(chosen); err != nil {
			return Outcome{}, d.checkTarget(store.Target{Agent: u.Agent})
		}
		if err = d.Store.Choose(u.Conversation, chosen); err != nil {
			return Outcome{}, err
		}
		v.conversation.Chosen = chosen
	}
	v.key = u.Key
	outcome, err := v.hear(u.Text)
	switch cmd, _ := parseCommand(u.Text); {
	case err != nil || u.Key == "":
	case outcome == (Outcome{}):
		outcome.Run, _, err = d.Store.Received(u.Key)
	case cmd != nil:
		err = d.Store.Note(u.Key)
	}
	return outcome, err
}

// Answerer returns who answers in one of the holder's conversations.
func (d *Desk) Answerer(conversation string) (store.Target, error) {
	v, err := d.ownVisit(conversation)
	if err != nil {
		return store.Target{}, err
	}
	return v.answerer(), nil
}

// ownVisit has as its usual answerer the first enabled agent by name, and echo only for want of another.
func (d *Desk) ownVisit(conversation string) (*visit, error) {
	v, err := d.visit(run.Origin{Source: "api", Conversation: conversation})
	for name, a := range d.setup.Load().config.Agents {
		if usual := v.usual.Agent; a.Enabled && (usual == "" || usual == "echo" || name < usual && name != "echo") {
			v.usual.Agent = name
		}
	}
	return v, err
}

// Send owes text, and files from the shelf, to CHANNEL/CHAT. It returns the id that their deliveries'
// ids begin with. With a key that is known it owes nothing more.
func (d *Desk) Send(to, text string, fileIDs []string, key string) (id string, err error) {
	name, chat, _ := strings.Cut(to, "/")
	b, err := d.bot(name)
	switch {
	case chat == "":
		return "", run.Refuse(run.ErrInvalid, "%q is not CHANNEL/CHAT; /whoami in a chat shows it", to)
	case err != nil:
		return "", err
	case len(text) > runner.MaxPrompt || len(fileIDs) > blob.MaxCount:
		return "", run.Refuse(run.ErrTooLarge, "a message can have %d KiB of text and %d files", runner.MaxPrompt>>10, blob.MaxCount)
	case !delivery.Fits(text, b.channel.Limits()):
		return "", run.Refuse(run.ErrTooLarge, "the text would be more than %d messages on %s; send it as a file", delivery.MaxParts, name)
	}
	destination := run.Destination{Channel: name, Account: b.account, Address: channel.Address{Chat: chat}}
	var messages []run.Message
	if strings.TrimSpace(text) != "" {
		messages = append(messages, run.Message{To: destination, Text: text})
	}
	for _, id := range fileIDs {
		file, err := d.Files.Get(id)
		if err != nil {
			return "", err
		}
		messages = append(messages, run.Message{To: destination, Text: file.Name, Extras: run.Extras{File: &file}})
	}
	if len(messages) == 0 {
		return "", run.Refuse(run.ErrInvalid, "the message is empty")
	}
	err = d.post(key, messages...)
	first := messages[0].ID
	if err == nil && key != "" {
		first, _, err = d.Store.Received(key)
	}
	id, _, _ = strings.Cut(first, "-")
	return id, err
}
