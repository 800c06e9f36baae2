package telegram

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"errand/internal/channel"
)

// A group gets a new id when it becomes a supergroup. Errand goes on using the first id, so that the group keeps
// its conversation, bindings and schedules. This file translates between the two.

// migrations holds the new id of each group that has one.
type migrations struct{ newIDs sync.Map }

// send calls attempt with the chat's current id. If Telegram refuses that and names a new one, it tries again.
func (m *migrations) send(chat string, attempt func(chat string) error) error {
	if current, ok := m.newIDs.Load(chat); ok {
		return attempt(current.(string))
	}
	err := attempt(chat)
	if e, ok := errors.AsType[apiError](err); ok && e.Parameters.NewChat != 0 {
		m.newIDs.Store(chat, formatID(e.Parameters.NewChat))
		return attempt(formatID(e.Parameters.NewChat))
	}
	return err
}

// firstIDs maps a supergroup's id to the id that it had as a group. It is stored as the bookmark.
type firstIDs map[string]string

func loadFirstIDs(inbox channel.Inbox) (firstIDs, error) {
	stored, err := inbox.Bookmark()
	ids := firstIDs{}
	if err == nil && stored != "" {
		err = json.Unmarshal([]byte(stored), &ids)
	}
	if err != nil {
		return nil, fmt.Errorf("read the bookmark: %w", err)
	}
	return ids, nil
}

// apply stores the migrations that the events announce, and gives each message its group's first id.
func (ids firstIDs) apply(inbox channel.Inbox, events []event) error {
	for _, e := range events {
		if moved := e.migration; moved.to != "" && ids[moved.to] == "" {
			ids[moved.to] = moved.from
			if err := inbox.SetBookmark(channel.EncodeJSON(ids)); err != nil {
				return fmt.Errorf("store the bookmark: %w", err)
			}
		}
		if m := e.message; m != nil && ids[m.ReplyTo.Chat] != "" {
			const prefix = "super-" // A supergroup numbers its messages afresh.
			m.ID, m.ReplyTo.Chat = prefix+m.ID, ids[m.ReplyTo.Chat]
			if m.Edits != "" {
				m.Edits = prefix + m.Edits
			}
		}
	}
	return nil
}
