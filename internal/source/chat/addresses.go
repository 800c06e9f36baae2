package chat

import (
	"strings"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// FindChat returns the origin that the next message in a chat would have, so that the API can go on with that
// conversation. The address is CHANNEL/CHAT or CHANNEL/CHAT/THREAD. The origin is nil if it names no channel.
func (s *Service) FindChat(by identity.Principal, address string) (*run.Origin, error) {
	name, rest, isAddress := strings.Cut(address, "/")
	b := s.settings.Load().bots[name]
	if b == nil || !isAddress {
		return nil, nil
	}
	// A chat's own id may have a slash.
	candidates := []channel.Address{{Chat: rest}}
	if i := strings.LastIndexByte(rest, '/'); i >= 0 {
		candidates = append(candidates, channel.Address{Chat: rest[:i], Thread: rest[i+1:]})
	}
	for _, to := range candidates {
		latest, err := s.deps.Runs.LatestInChat(identity.Person{Channel: name, Sender: to.Chat}, run.Key(b.account, to.Chat))
		if err != nil {
			return nil, err
		}
		if latest.ReplyTo == nil || !by.CanManage(latest.Work()) {
			continue
		}
		to.Group = latest.ReplyTo.Group
		m := channel.Message{Sender: latest.Sender, ReplyTo: to}
		rights, err := b.rightsOf(m)
		return &run.Origin{Sender: m.Sender, ReplyTo: b.destination(m), Conversation: b.conversationKey(m, rights.Binding)}, err
	}
	return nil, errs.Refuse(errs.ErrNotFound, "you have no conversation in %s; /whoami in a chat shows its address", address)
}
