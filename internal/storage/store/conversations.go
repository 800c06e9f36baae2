package store

import (
	"cmp"
	"time"

	"errand/internal/core/run"
)

// A Target is who answers: an agent, or else a published flow.
type Target struct{ Agent, Flow string }

// Name is the agent's or the flow's.
func (t Target) Name() string { return t.Agent + t.Flow }

// A Conversation is what is remembered of one, besides its runs and its agents' sessions.
type Conversation struct {
	Generation int
	// Chosen is empty unless somebody in it has picked who answers.
	Chosen Target
	// LastRun is the latest of this generation that had a Latest with it.
	LastRun string
}

// Conversation returns the one with a key, which at first is the zero value.
func (s *Store) Conversation(key string) (c Conversation, err error) {
	err = s.db.row(`SELECT generation, agent, flow, last_run FROM conversations WHERE key = ?`, key).
		Scan(&c.Generation, &c.Chosen.Agent, &c.Chosen.Flow, &c.LastRun)
	return orZero(c, err)
}

const upsertConversation = `INSERT INTO conversations (key, generation, agent, flow, last_run, changed) VALUES (?, ?, ?, ?, ?, ?)
	ON CONFLICT (key) DO UPDATE SET changed = excluded.changed, `

// Choose stores who answers in a conversation.
func (s *Store) Choose(key string, chosen Target) error {
	return s.write(func(t *tx) error {
		return t.exec(upsertConversation+`agent = excluded.agent, flow = excluded.flow`, key, 0, chosen.Agent, chosen.Flow, "", micros(time.Now()))
	})
}

// Renew begins a conversation's next generation, and forgets its sessions.
func (s *Store) Renew(key string) error {
	return s.write(func(t *tx) error {
		if err := t.exec(upsertConversation+`generation = conversations.generation + 1, last_run = ''`, key, 1, "", "", "", micros(time.Now())); err != nil {
			return err
		}
		return t.dropSessions(key)
	})
}

// Latest is a Rider that makes its run the LastRun of the conversation with this key.
type Latest string

func (key Latest) ride(t *tx, runID string) error {
	return t.exec(upsertConversation+`last_run = excluded.last_run`, string(key), 0, "", "", runID, micros(time.Now()))
}

// conversationColumn also puts the flows that the token's holder starts into their conversation's history.
func conversationColumn(origin run.Origin) string {
	if origin.Source == "api" {
		return cmp.Or(origin.Conversation, origin.StartedIn)
	}
	return origin.Conversation
}

// OwnRuns lists, whole and newest first, up to limit of the runs that the token's holder has in a
// conversation and that are older than the one with the id before.
func (s *Store) OwnRuns(conversation, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, `SELECT `+runColumns+`, prompt, input, output FROM runs
		WHERE person = '' AND conversation <> '' AND conversation = ? AND id < ? ORDER BY id DESC LIMIT ?`, conversation, cmp.Or(before, afterAll), limit)
}

// OwnConversations lists, as Runs does, the latest run of each conversation of the token's holder whose
// key begins with kind.
func (s *Store) OwnConversations(kind, before string, limit int) ([]run.Run, error) {
	return list(s.db, scanRun, listedRuns+`id IN (SELECT max(id) FROM runs
		WHERE person = '' AND conversation <> '' AND conversation >= ? AND conversation < ? GROUP BY conversation)
		AND id < ? ORDER BY id DESC LIMIT ?`, kind+"/", kind+"0", cmp.Or(before, afterAll), limit)
}
