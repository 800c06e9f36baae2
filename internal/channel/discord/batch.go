package discord

import (
	"context"
	"encoding/json"
	"fmt"

	"errand/internal/channel"
)

// A batch holds the messages for one call of the inbox, and the work to do once they are stored.
type batch struct {
	inbound       []channel.Message
	handled       []*message
	clicks        []*click
	hasNewChannel bool
	isHistory     bool
}

// decodeMessage returns nil for a malformed message.
func (c *Channel) decodeMessage(data []byte) *message {
	m := new(message)
	if err := json.Unmarshal(data, m); err != nil || m.ID == 0 || m.ChannelID == 0 {
		c.log.Warn("skipped a malformed message from Discord", "id", m.ID, "error", err)
		return nil
	}
	return m
}

// decodeClick returns nil for an interaction that is malformed or is not a click.
func (c *Channel) decodeClick(data []byte) *click {
	clicked := new(click)
	if err := json.Unmarshal(data, clicked); err != nil || clicked.Type != componentInteraction || clicked.ID == 0 || clicked.ChannelID == 0 || clicked.userID() == 0 {
		c.log.Warn("skipped an interaction from Discord that is not a click on a button", "id", clicked.ID, "error", err)
		return nil
	}
	return clicked
}

func (l *listener) addEvent(ctx context.Context, b *batch, event frame) error {
	switch event.Type {
	case "MESSAGE_CREATE":
		if m := l.decodeMessage(event.Data); m != nil {
			return l.addMessage(ctx, b, m)
		}
	case "INTERACTION_CREATE":
		if clicked := l.decodeClick(event.Data); clicked != nil {
			return l.addClick(ctx, b, clicked)
		}
	}
	return nil
}

func (l *listener) addMessage(ctx context.Context, b *batch, m *message) error {
	if involved := m.Author.ID == l.botID || m.isFromPerson() && m.isAddressedTo(l.botID); involved && l.bookmark.track(m) {
		b.hasNewChannel = true
	}
	b.handled = append(b.handled, m)
	inbound, err := l.convertMessage(ctx, m)
	b.inbound = append(b.inbound, inbound...)
	return err
}

func (l *listener) addClick(ctx context.Context, b *batch, clicked *click) error {
	inbound, err := l.convertClick(ctx, clicked)
	b.inbound, b.clicks = append(b.inbound, inbound), append(b.clicks, clicked)
	return err
}

func (l *listener) store(ctx context.Context, b *batch) error {
	if len(b.inbound) > 0 {
		if err := l.inbox.Receive(ctx, b.inbound); err != nil {
			return fmt.Errorf("store messages from Discord: %w", err)
		}
	}
	for _, m := range b.handled {
		if b.isHistory || !l.bookmark.Positions[m.ChannelID].Delayed {
			l.bookmark.markRead(m)
		}
	}
	return nil
}
