package run

import (
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/message"
)

// A Destination is a chat. If Account is set, it stays with that bot even if the channel is renamed.
type Destination struct {
	Channel string `json:"channel"`
	Account string `json:"account,omitempty"`
	message.Address
}

func (d Destination) String() string { return d.Channel + "/" + d.Chat }

// SameChat reports whether two destinations are in the same chat. Either may be nil.
func (d *Destination) SameChat(other *Destination) bool {
	return d != nil && other != nil && d.Channel == other.Channel && d.Chat == other.Chat
}

// SameThread reports whether two destinations are in the same thread of the same chat. Either may be nil.
func (d *Destination) SameThread(other *Destination) bool {
	return d.SameChat(other) && d.Thread == other.Thread
}

// Destination parses CHANNEL/CHAT. It returns a refusal if the name is malformed or the channel is unknown.
func (s Env) Destination(name string) (*Destination, error) {
	channel, chat, _ := strings.Cut(name, "/")
	if chat == "" {
		return nil, errs.Refuse(errs.ErrInvalid, "to is %q, which is not CHANNEL/CHAT", name)
	}
	if _, known := s.Admins[channel]; !known {
		return nil, errs.Refuse(errs.ErrInvalid, "errand.yaml has no channel %q", channel)
	}
	return &Destination{Channel: channel, Address: message.Address{Chat: chat}}, nil
}
