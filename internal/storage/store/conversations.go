package store

import (
	"slices"
	"time"

	"errand/internal/agent"
	"errand/internal/core/domain"
)

// Get returns a conversation, or the zero value if none is stored.
func (s Conversations) Get(key string) (c domain.Conversation, err error) {
	err = queryRow(s.db, `SELECT generation, agent, flow, last_run, project, settings FROM conversations WHERE key = $1`, key).
		Scan(&c.Generation, &c.Chosen.Agent, &c.Chosen.Flow, &c.LastRun, &c.Project, asJSON(&c.Settings))
	if len(c.Settings) == 0 {
		c.Settings = nil
	}
	return orZero(c, err)
}

const upsertConversation = `INSERT INTO conversations (key, generation, agent, flow, last_run, changed) VALUES ($1, $2, $3, $4, $5, $6)
	ON CONFLICT (key) DO UPDATE SET changed = excluded.changed, `

// Choose stores the agent or flow that answers in a conversation.
func (s Conversations) Choose(key string, chosen domain.Target) error {
	return s.exec(upsertConversation+`agent = excluded.agent, flow = excluded.flow`, key, 0, chosen.Agent, chosen.Flow, "", micros(time.Now()))
}

// ChooseProject stores the project that a conversation works on.
func (s Conversations) ChooseProject(key, project string) error {
	return s.exec(`INSERT INTO conversations (key, generation, agent, flow, last_run, changed, project) VALUES ($1, 0, '', '', '', $2, $3)
		ON CONFLICT (key) DO UPDATE SET changed = excluded.changed, project = excluded.project`, key, micros(time.Now()), project)
}

// SetLastRun is a TxOp that records its run as the LastRun of the conversation with this key.
type SetLastRun string

func (key SetLastRun) apply(t *tx, runID string) error {
	t.exec(upsertConversation+`last_run = excluded.last_run`, string(key), 0, "", "", runID, micros(time.Now()))
	return nil
}

// Limits on the history that a turn receives. The oldest exchanges are dropped first.
const (
	MaxHistory      = 50
	MaxHistoryBytes = 128 << 10
)

// Session returns the agent session with the given key. Its ID is empty if none is stored.
func (s Conversations) Session(key string) (session agent.Session, err error) {
	err = queryRow(s.db, `SELECT id, restorable FROM sessions WHERE key = $1`, key).Scan(&session.ID, &session.Restorable)
	return orZero(session, err)
}

// SaveSession stores the agent's session under a key.
func (s Conversations) SaveSession(key string, session agent.Session) error {
	return s.exec(`INSERT INTO sessions (key, id, restorable) VALUES ($1, $2, $3)
			ON CONFLICT (key) DO UPDATE SET id = excluded.id, restorable = excluded.restorable`, key, session.ID, session.Restorable)
}

// deleteSessions deletes the sessions and histories of a run or a conversation.
func (t *tx) deleteSessions(of string) {
	first, last := of+"/", of+"0" // "0" follows "/"
	t.exec(`DELETE FROM sessions WHERE key >= $1 AND key < $2`, first, last)
	t.exec(`DELETE FROM history WHERE session >= $1 AND session < $2`, first, last)
}

// AppendHistory is a TxOp that adds an exchange to a session's history.
type AppendHistory struct {
	Session string
	agent.Exchange
}

func (e AppendHistory) apply(t *tx, _ string) error {
	const last = `coalesce((SELECT n FROM history WHERE session = $1 ORDER BY n DESC LIMIT 1), 0)`
	t.exec(`INSERT INTO history (session, n, prompt, answer) VALUES ($1, `+last+` + 1, $2, $3)`, e.Session, e.Prompt, e.Answer)
	t.exec(`DELETE FROM history WHERE session = $1 AND n <= `+last+` - $2`, e.Session, MaxHistory)
	return nil
}

// History returns a session's latest exchanges, oldest first. The last is included whatever its size.
func (s Conversations) History(session string) ([]agent.Exchange, error) {
	history, err := list(s.db, func(from scanner) (e agent.Exchange, err error) {
		err = from.Scan(&e.Prompt, &e.Answer)
		return e, err
	}, `SELECT prompt, answer FROM history WHERE session = $1 ORDER BY n DESC`, session)
	size := 0
	for i, e := range history {
		if size += len(e.Prompt) + len(e.Answer); size > MaxHistoryBytes && i > 0 {
			history = history[:i]
			break
		}
	}
	slices.Reverse(history)
	return history, err
}
