package store

import (
	"cmp"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/run"
)

// Get returns a conversation, or the zero value if none is stored.
func (s Conversations) Get(key string) (c domain.Conversation, err error) {
	err = s.db.row(`SELECT generation, agent, flow, last_run FROM conversations WHERE key = ?`, key).
		Scan(&c.Generation, &c.Chosen.Agent, &c.Chosen.Flow, &c.LastRun)
	return orZero(c, err)
}

const upsertConversation = `INSERT INTO conversations (key, generation, agent, flow, last_run, changed) VALUES (?, ?, ?, ?, ?, ?)
	ON CONFLICT (key) DO UPDATE SET changed = excluded.changed, `

// Choose stores the agent or flow that answers in a conversation.
func (s Conversations) Choose(key string, chosen domain.Target) error {
	return s.write(func(t *tx) error {
		return t.exec(upsertConversation+`agent = excluded.agent, flow = excluded.flow`, key, 0, chosen.Agent, chosen.Flow, "", micros(time.Now()))
	})
}

// Reset starts a conversation's next generation, and deletes its sessions.
func (s Conversations) Reset(key string) error {
	return s.write(func(t *tx) error {
		if err := t.exec(upsertConversation+`generation = conversations.generation + 1, last_run = ''`, key, 1, "", "", "", micros(time.Now())); err != nil {
			return err
		}
		return t.dropSessions(key)
	})
}

// SetLastRun is a TxOp that records its run as the LastRun of the conversation with this key.
type SetLastRun string

func (key SetLastRun) apply(t *tx, runID string) error {
	return t.exec(upsertConversation+`last_run = excluded.last_run`, string(key), 0, "", "", runID, micros(time.Now()))
}

// conversationColumn returns the conversation under which a run is listed. Flows that the owner starts from
// an API conversation are listed there too.
func conversationColumn(origin run.Origin) string {
	if origin.Source == "api" {
		return cmp.Or(origin.Conversation, origin.StartedIn)
	}
	return origin.Conversation
}

// ListOfOwner lists up to limit of the owner's complete runs in a conversation, newest first. If before is
// set, it lists only older runs.
func (s Runs) ListOfOwner(conversation, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, `SELECT `+runColumns+`, prompt, input, output FROM runs
		WHERE person = '' AND conversation <> '' AND conversation = ? AND id < ? ORDER BY id DESC LIMIT ?`, conversation, cmp.Or(before, afterAll), limit)
}

// ListOwnerConversations lists a summary of the latest run in each of the owner's conversations whose key
// starts with kind.
func (s Runs) ListOwnerConversations(kind, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, listedRuns+`id IN (SELECT max(id) FROM runs
		WHERE person = '' AND conversation <> '' AND conversation >= ? AND conversation < ? GROUP BY conversation)
		AND id < ? ORDER BY id DESC LIMIT ?`, kind+"/", kind+"0", cmp.Or(before, afterAll), limit)
}
