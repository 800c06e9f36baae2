package discord

import (
	"context"
	"encoding/json"
	"fmt"

	"errand/internal/channel"
)

// A batch holds the messages for one call of the inbox, and the work to do once they are stored.
type batch struct {
	inbound  []channel.Message
	passed   []*message
	clicks   []*click
	newPlace bool
}

// decodeMessage returns nil for a malformed message.
func (c *Channel) decodeMessage(data []byte) *message {
	m := new(message)
	if err := json.Unmarshal(data, m); err != nil || m.ID == 0 || m.Place == 0 {
		c.log.Warn("skipped a malformed message from Discord", "id", m.ID, "error", err)
		return nil
	}
	return m
}

// decodeClick returns nil for an interaction that is malformed or is not a click.
func (c *Channel) decodeClick(data []byte) *click {
	k := new(click)
	if err := json.Unmarshal(data, k); err != nil || k.Type != componentInteraction || k.ID == 0 || k.PlaceID == 0 || k.person() == 0 {
		c.log.Warn("skipped an interaction from Discord that is not a click on a button", "id", k.ID, "error", err)
		return nil
	}
	return k
}

func (l *listener) addMessage(ctx context.Context, b *batch, m *message) error {
	if involved := m.Author.ID == l.bot || m.byPerson() && m.addresses(l.bot); involved && l.mark.watch(m) {
		b.newPlace = true
	}
	inbound, err := l.translate(ctx, m)
	b.inbound, b.passed = append(b.inbound, inbound...), append(b.passed, m)
	return err
}

func (l *listener) addClick(ctx context.Context, b *batch, k *click) error {
	inbound, err := l.translateClick(ctx, k)
	b.inbound, b.clicks = append(b.inbound, inbound), append(b.clicks, k)
	return err
}

func (l *listener) store(ctx context.Context, b *batch) error {
	if len(b.inbound) > 0 {
		if err := l.inbox.Receive(ctx, b.inbound); err != nil {
			return fmt.Errorf("store messages from Discord: %w", err)
		}
	}
	for _, m := range b.passed {
		l.mark.pass(m)
	}
	return nil
}
