package store

import (
	"cmp"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/run"
)

// Get returns the one with a key, which at first is the zero value.
func (s Conversations) Get(key string) (c domain.Conversation, err error) {
	err = s.db.row(`SELECT generation, agent, flow, last_run FROM conversations WHERE key = ?`, key).
		Scan(&c.Generation, &c.Chosen.Agent, &c.Chosen.Flow, &c.LastRun)
	return orZero(c, err)
}

const upsertConversation = `INSERT INTO conversations (key, generation, agent, flow, last_run, changed) VALUES (?, ?, ?, ?, ?, ?)
	ON CONFLICT (key) DO UPDATE SET changed = excluded.changed, `

// Choose stores who answers in a conversation.
func (s Conversations) Choose(key string, chosen domain.Target) error {
	return s.write(func(t *tx) error {
		return t.exec(upsertConversation+`agent = excluded.agent, flow = excluded.flow`, key, 0, chosen.Agent, chosen.Flow, "", micros(time.Now()))
	})
}

// Reset begins a conversation's next generation, and forgets its sessions.
func (s Conversations) Reset(key string) error {
	return s.write(func(t *tx) error {
		if err := t.exec(upsertConversation+`generation = conversations.generation + 1, last_run = ''`, key, 1, "", "", "", micros(time.Now())); err != nil {
			return err
		}
		return t.dropSessions(key)
	})
}

// SetLastRun is a Rider that makes its run the Last of the conversation with this key.
type SetLastRun string

func (key SetLastRun) apply(t *tx, runID string) error {
	return t.exec(upsertConversation+`last_run = excluded.last_run`, string(key), 0, "", "", runID, micros(time.Now()))
}

// conversationColumn also puts the flows that the token's holder starts into their conversation's history.
func conversationColumn(origin run.Origin) string {
	if origin.Source == "api" {
		return cmp.Or(origin.Conversation, origin.StartedIn)
	}
	return origin.Conversation
}

// ListOfOwner lists, whole and newest first, up to limit of the runs that the token's holder has in a
// conversation and that are older than the one with the id before.
func (s Runs) ListOfOwner(conversation, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, `SELECT `+runColumns+`, prompt, input, output FROM runs
		WHERE person = '' AND conversation <> '' AND conversation = ? AND id < ? ORDER BY id DESC LIMIT ?`, conversation, cmp.Or(before, afterAll), limit)
}

// ListOwnerConversations lists, as Runs does, the latest run of each conversation of the token's holder whose
// key begins with kind.
func (s Runs) ListOwnerConversations(kind, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, listedRuns+`id IN (SELECT max(id) FROM runs
		WHERE person = '' AND conversation <> '' AND conversation >= ? AND conversation < ? GROUP BY conversation)
		AND id < ? ORDER BY id DESC LIMIT ?`, kind+"/", kind+"0", cmp.Or(before, afterAll), limit)
}
