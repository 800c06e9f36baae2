package store

import (
	"time"

	"errand/internal/core/domain"
)

// Get returns a conversation, or the zero value if none is stored.
func (s Conversations) Get(key string) (c domain.Conversation, err error) {
	err = queryRow(s.db, `SELECT generation, agent, flow, last_run FROM conversations WHERE key = ?`, key).
		Scan(&c.Generation, &c.Chosen.Agent, &c.Chosen.Flow, &c.LastRun)
	return orZero(c, err)
}

const upsertConversation = `INSERT INTO conversations (key, generation, agent, flow, last_run, changed) VALUES (?, ?, ?, ?, ?, ?)
	ON CONFLICT (key) DO UPDATE SET changed = excluded.changed, `

// Choose stores the agent or flow that answers in a conversation.
func (s Conversations) Choose(key string, chosen domain.Target) error {
	return s.exec(upsertConversation+`agent = excluded.agent, flow = excluded.flow`, key, 0, chosen.Agent, chosen.Flow, "", micros(time.Now()))
}

// Reset starts a conversation's next generation, and deletes its sessions.
func (s Conversations) Reset(key string) error {
	return s.write(func(t *tx) error {
		t.exec(upsertConversation+`generation = conversations.generation + 1, last_run = ''`, key, 1, "", "", "", micros(time.Now()))
		t.deleteSessions(key)
		return nil
	})
}

// SetLastRun is a TxOp that records its run as the LastRun of the conversation with this key.
type SetLastRun string

func (key SetLastRun) apply(t *tx, runID string) error {
	t.exec(upsertConversation+`last_run = excluded.last_run`, string(key), 0, "", "", runID, micros(time.Now()))
	return nil
}
