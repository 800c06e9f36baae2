package chat

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/core/run"
)

const (
	// menuInterval is the pause after a menu is set, and menuCheckInterval after one is found unchanged.
	menuInterval, menuCheckInterval = time.Second, 50 * time.Millisecond
	// menuFailurePause follows a failure of the platform. That menu is tried again after its sender's next message.
	menuFailurePause = time.Minute
	// maxStaleMenus is how many menus can wait to be checked. Any other is checked after its sender's next message.
	maxStaleMenus = 1000
	// maxKnownMenus is how many menus are remembered as set.
	maxKnownMenus = 10_000
)

// staleMenus is the queue of the senders whose menus may have changed.
type staleMenus struct {
	added chan struct{}

	mu      sync.Mutex
	order   []menuKey
	origins map[menuKey]run.Origin
}

// A menuKey says whose menu it is. It is zero for a menu that everyone shares.
type menuKey struct{ chat, sender string }

func newStaleMenus() *staleMenus {
	return &staleMenus{added: make(chan struct{}, 1), origins: map[menuKey]run.Origin{}}
}

func (s *staleMenus) add(key menuKey, origin run.Origin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isQueued := s.origins[key]; !isQueued {
		if len(s.order) >= maxStaleMenus {
			return
		}
		s.order = append(s.order, key)
	}
	s.origins[key] = origin
	if len(s.added) == 0 {
		s.added <- struct{}{}
	}
}

func (s *staleMenus) take() (key menuKey, origin run.Origin, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.order) == 0 {
		return key, origin, false
	}
	key, s.order = s.order[0], s.order[1:]
	defer delete(s.origins, key)
	return key, s.origins[key], true
}

// checkMenu has the menu of an origin's sender checked soon. It does not block.
func (b *Bot) checkMenu(origin run.Origin) {
	if _, hasMenu := b.channel.(channel.MenuSetter); !hasMenu {
		return
	}
	key := menuKey{origin.ReplyTo.Chat, origin.Sender}
	if b.channel.Limits().SharedMenu {
		key = menuKey{}
	}
	b.staleMenus.add(key, run.Origin{Sender: origin.Sender, ReplyTo: origin.ReplyTo, Conversation: origin.Conversation})
}

// OnRunEnd checks the menu of a turn's sender, because an agent lists its commands during a turn. It does not block.
func (s *Service) OnRunEnd(r run.Run) {
	if b := s.settings.Load().bots[r.Origin.Channel()]; b != nil && r.Origin.Source == "chat" && r.SharesSession() {
		b.checkMenu(r.Origin)
	}
}

// KeepMenus implements channel.MenuKeeper. It sets one menu at a time, and only those that have changed.
func (b *Bot) KeepMenus(ctx context.Context, platform channel.MenuSetter) {
	known := map[menuKey][sha256.Size]byte{}
	for pause := time.Duration(0); channel.Sleep(ctx, pause); {
		key, origin, found := b.staleMenus.take()
		if pause = 0; !found {
			select {
			case <-b.staleMenus.added:
			case <-ctx.Done():
			}
			continue
		}
		menu, err := b.menuFor(origin)
		sum := sha256.Sum256([]byte(channel.EncodeJSON(menu.Commands)))
		if pause = menuCheckInterval; err != nil || len(menu.Commands) == 0 || known[key] == sum {
			continue // After an error, the sender's next message tries again.
		}
		if err = platform.SetMenu(ctx, menu); err != nil && ctx.Err() == nil {
			b.log.Info("cannot set the menu of commands; they can still be typed", "chat", key.chat, "error", err)
		}
		if len(known) >= maxKnownMenus {
			clear(known)
		}
		switch wait := channel.RetryAfter(err); {
		case wait > 0:
			b.staleMenus.add(key, origin)
			pause = max(wait, menuInterval)
		case err == nil || channel.IsRefusal(err, channel.Rejected): // The same menu would be rejected again.
			known[key], pause = sum, menuInterval
		default:
			delete(known, key)
			pause = menuFailurePause
		}
	}
}
