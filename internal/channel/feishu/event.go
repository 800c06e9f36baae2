package feishu

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"errand/internal/channel"
)

var errInvalidID = errors.New("the event lacks a valid message id, sender or chat")

// An inboundMessage is a message or a click that was parsed from an event.
type inboundMessage struct {
	channel.Message
	// parentID is the id of the message that this one replies to.
	parentID string
	isClick  bool
	// isMerged marks a merged forward, whose content is not in the event.
	isMerged bool
}

// parseEvent returns nil for an event that is neither a person's message nor a click.
func parseEvent(payload []byte, botID string) (*inboundMessage, error) {
	var envelope struct {
		Header struct {
			ID   string `json:"event_id"`
			Type string `json:"event_type"`
		}
		Event json.RawMessage
	}
	if err := json.Unmarshal(payload, &envelope); err != nil {
		return nil, fmt.Errorf("its event is malformed: %w", err)
	}
	var in *inboundMessage
	var err error
	switch envelope.Header.Type {
	case "im.message.receive_v1":
		in, err = parseMessage(envelope.Event, botID)
	case "card.action.trigger":
		in, err = parseClick(envelope.Event, envelope.Header.ID)
	}
	if in != nil && (!isValidID(in.ID) || !isValidID(in.Sender) || !isValidID(in.ReplyTo.Chat)) {
		return nil, errInvalidID
	}
	return in, err
}

func parseMessage(data []byte, botID string) (*inboundMessage, error) {
	var event struct {
		Sender struct {
			ID   openID `json:"sender_id"`
			Type string `json:"sender_type"`
		}
		Message struct {
			ID       string `json:"message_id"`
			Root     string `json:"root_id"`
			Parent   string `json:"parent_id"`
			Thread   string `json:"thread_id"`
			Chat     string `json:"chat_id"`
			ChatType string `json:"chat_type"`
			Type     string `json:"message_type"`
			Content  string
			Mentions mentions
		}
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return nil, fmt.Errorf("its message is malformed: %w", err)
	}
	m, sender := event.Message, string(event.Sender.ID)
	if event.Sender.Type != "user" || sender == botID || m.Type == "system" {
		return nil, nil
	}
	in := &inboundMessage{Message: readContent(m.ID, m.Type, m.Content, m.Mentions, botID), parentID: m.Parent, isMerged: m.Type == kindMerged}
	in.ID, in.Sender, in.ReplyTo = m.ID, sender, channel.Address{Chat: sender, Reply: m.ID}
	if m.Type == "interactive" { // People cannot write cards, so a card from a person was forwarded.
		in.Forwarded = &channel.Forward{}
	}
	if m.ChatType != "p2p" {
		in.ReplyTo.Chat, in.ReplyTo.Group, in.Ambient = m.Chat, true, !m.Mentions.contains(botID)
	}
	if m.Thread != "" {
		// A thread is identified by its first message, because the only way to write in a thread is to reply
		// to a message.
		in.ReplyTo.Thread = cmp.Or(m.Root, m.ID)
	}
	return in, nil
}

func parseClick(data []byte, eventID string) (*inboundMessage, error) {
	var event struct {
		Operator openID
		Action   struct{ Value buttonValue }
		Context  struct {
			Message string `json:"open_message_id"`
			Chat    string `json:"open_chat_id"`
		}
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return nil, fmt.Errorf("its click is malformed: %w", err)
	}
	value, sender := event.Action.Value, string(event.Operator)
	if value.Value == "" {
		return nil, nil // Another program sent this card, using the same app.
	}
	to := channel.Address{Chat: sender, Thread: value.Thread, Group: value.Group, Reply: event.Context.Message}
	if to.Group {
		to.Chat = event.Context.Chat
	}
	return &inboundMessage{Message: channel.Message{ID: eventID, Sender: sender, ReplyTo: to, Text: value.Value}, isClick: true}, nil
}
