package chat

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

const (
	// chatListPeriod is how long a chat's conversation stays in a person's list after their last run in it.
	chatListPeriod = 30 * 24 * time.Hour
	// maxListedSenders limits the senders whose conversations one list has.
	maxListedSenders = 50
)

// LatestInChats summarizes a person's latest run in each conversation that they have in a chat, newest first.
// The holder of the API token has no ids in chats, and gets those of the channels' admins.
func (s *Service) LatestInChats(by identity.Principal, before string, limit int) ([]run.Run, error) {
	people := append([]identity.Person{by.Person}, by.IDs()...)
	if by.Owner {
		people = append(people, s.settings.Load().admins...)
	}
	people = slices.Compact(people[:min(len(people), maxListedSenders)])
	return s.deps.Runs.ListChatConversations(people, time.Now().Add(-chatListPeriod), before, limit)
}

// FindAddress is the reverse of FindChat. The address is empty if none leads someone to the conversation, for
// example because its channel has been removed.
func (s *Service) FindAddress(by identity.Principal, key string) (address string, chat *run.Origin, err error) {
	parts := strings.Split(strings.TrimSuffix(key, "/"), "/")
	for i := range parts {
		parts[i], _ = url.PathUnescape(parts[i]) // run.Key escaped them, so this cannot fail.
	}
	bots := s.botsByName()
	i := slices.IndexFunc(bots, func(b *Bot) bool { return len(parts) > 2 && b.account == parts[1] })
	if i < 0 {
		return "", nil, nil
	}
	address = bots[i].name + "/" + strings.Join(parts[2:], "/")
	chat, err = s.FindChat(by, address)
	switch {
	case err != nil && !errors.Is(err, errs.ErrNotFound):
		return "", nil, err
	case chat == nil || chat.Conversation != key:
		return "", nil, nil
	}
	return address, chat, nil
}
