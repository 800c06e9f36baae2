package store

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/core/domain"
	"errand/internal/core/setting"
)

// MaxGenerations is how many earlier generations of a conversation keep their sessions.
const MaxGenerations = 20

// AddTurn is a TxOp that adds its counts to a session. Its title applies only if the session has none.
type AddTurn domain.Session

func (s AddTurn) apply(t *tx, _ string) error {
	t.exec(`INSERT INTO sessions (key, id, restorable, conversation, generation, agent, project, title, used, turns, unpriced_turns, cost, context_tokens, context_size)
		VALUES ($1, '', FALSE, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (key) DO UPDATE SET
			conversation = excluded.conversation, generation = excluded.generation, agent = excluded.agent, project = excluded.project,
			title = coalesce(nullif(sessions.title, ''), excluded.title), used = excluded.used, turns = sessions.turns + excluded.turns,
			unpriced_turns = sessions.unpriced_turns + excluded.unpriced_turns, cost = sessions.cost + excluded.cost,
			context_tokens = coalesce(nullif(excluded.context_tokens, 0), sessions.context_tokens),
			context_size = coalesce(nullif(excluded.context_size, 0), sessions.context_size)`,
		s.Key, s.Conversation, s.Generation, s.Agent, s.Project, s.Title, micros(s.Used), s.Turns, s.UnpricedTurns,
		int64(math.Round(s.CostUSD*nano)), s.ContextTokens, s.ContextSize)
	return nil
}

// Sessions lists a conversation's sessions that have had a turn, the last used first.
func (s Conversations) Sessions(conversation string) ([]domain.Session, error) {
	return list(s.db, func(from scanner) (session domain.Session, err error) {
		var cost int64
		err = from.Scan(&session.Key, &session.Generation, &session.Agent, &session.Project, &session.Title, &session.Restorable,
			asTime(&session.Used), &session.Turns, &session.UnpricedTurns, &cost, &session.ContextTokens, &session.ContextSize)
		session.Conversation, session.CostUSD = conversation, float64(cost)/nano
		return session, err
	}, `SELECT key, generation, agent, project, title, restorable, used, turns, unpriced_turns, cost, context_tokens, context_size
		FROM sessions WHERE key >= $1 AND key < $2 AND conversation = $3 ORDER BY used DESC, generation DESC`, conversation+"/", conversation+"0", conversation)
}

const highestGeneration = `CASE WHEN generation > highest_generation THEN generation ELSE highest_generation END`

// touchConversation makes sure that a conversation is stored, and locks its row.
func (t *tx) touchConversation(key string) {
	t.exec(`INSERT INTO conversations (key, generation, agent, flow, last_run, changed) VALUES ($1, 0, '', '', '', $2)
		ON CONFLICT (key) DO UPDATE SET changed = excluded.changed`, key, micros(time.Now()))
}

// Reset starts a new generation of a conversation, and returns it. It deletes the sessions past MaxGenerations.
func (s Conversations) Reset(key string) (generation int, err error) {
	return writeValue(s.conn, func(t *tx) (int, error) {
		t.touchConversation(key)
		t.exec(`UPDATE conversations SET generation = `+highestGeneration+` + 1, last_run = '' WHERE key = $1`, key)
		if err := t.deleteOldSessions(key); err != nil {
			return 0, err
		}
		return scanValue[int](queryRow(t, `SELECT generation FROM conversations WHERE key = $1`, key))
	})
}

func (t *tx) deleteOldSessions(conversation string) error {
	keys, err := list(t, scanValue[string], `SELECT key FROM sessions WHERE key >= $1 AND key < $2 ORDER BY used DESC, generation DESC`, conversation+"/", conversation+"0")
	var kept []string
	for _, key := range keys {
		generation := key[strings.LastIndexByte(key, '/')+1:]
		if !slices.Contains(kept, generation) && len(kept) < MaxGenerations {
			kept = append(kept, generation)
		} else if !slices.Contains(kept, generation) {
			t.exec(`DELETE FROM sessions WHERE key = $1`, key)
			t.exec(`DELETE FROM history WHERE session = $1`, key)
			t.exec(`DELETE FROM controls WHERE key = $1`, key)
		}
	}
	return err
}

// Resume makes an earlier generation the current one of a conversation. It also chooses a project, unless that is empty.
func (s Conversations) Resume(key string, generation int, project string) error {
	return s.write(func(t *tx) error {
		t.touchConversation(key)
		t.exec(`UPDATE conversations SET highest_generation = `+highestGeneration+`, generation = $2, last_run = '',
			project = coalesce(nullif($3, ''), project) WHERE key = $1`, key, generation, project)
		return nil
	})
}

// SetSetting is a TxOp that stores what a person has chosen for an agent in a conversation. An empty Value
// takes the choice back.
type SetSetting struct {
	Conversation, Agent string
	Name                setting.Name
	Value               string
	// From, if set, is the value that must be stored for the change to apply.
	From string
}

func (change SetSetting) apply(t *tx, _ string) error {
	t.touchConversation(change.Conversation)
	all, err := scanJSON[map[string]setting.Values](queryRow(t, `SELECT settings FROM conversations WHERE key = $1`, change.Conversation))
	values := all[change.Agent]
	if err != nil || change.From != "" && values.Get(change.Name) != change.From {
		return err
	}
	values.Set(change.Name, change.Value)
	if all[change.Agent] = values; values == (setting.Values{}) {
		delete(all, change.Agent)
	}
	t.exec(`UPDATE conversations SET settings = $2 WHERE key = $1`, change.Conversation, toJSON(all))
	return nil
}

// Set applies a SetSetting by itself.
func (s Conversations) Set(change SetSetting) error {
	return s.write(func(t *tx) error { return change.apply(t, "") })
}

// NextSessionKey returns the key for the controls that a new session of an agent is likely to have.
func NextSessionKey(agentName, project string) string { return "next " + agentName + " " + project }

// Controls returns the controls that are stored under a key, or nil.
func (s Conversations) Controls(key string) (*agent.Controls, error) {
	return orZero(scanJSON[*agent.Controls](queryRow(s.db, `SELECT body FROM controls WHERE key = $1`, key)))
}

// SaveControls stores controls by key. A title becomes that of the key's session.
func (s Conversations) SaveControls(byKey map[string]agent.Controls) error {
	return s.write(func(t *tx) error {
		for _, key := range slices.Sorted(maps.Keys(byKey)) { // in one order, so that two nodes cannot deadlock
			controls := byKey[key]
			t.exec(`INSERT INTO controls (key, body) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET body = excluded.body`, key, toJSON(controls))
			if controls.Title != "" {
				t.exec(`UPDATE sessions SET title = $2 WHERE key = $1`, key, controls.Title)
			}
		}
		return nil
	})
}
