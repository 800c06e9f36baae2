package domain

import "time"

// A Session sums up the turns that a conversation has had with one agent in one generation.
type Session struct {
	// Key is the key that the agent's session is stored under.
	Key, Conversation string
	Generation        int
	Agent, Project    string
	// Title is the agent's own title, or else the start of the first prompt.
	Title string
	// Restorable means that the agent has stored the session, and can continue it.
	Restorable bool
	// Used is when the last turn ended.
	Used time.Time
	// UnpricedTurns counts the Turns whose cost is unknown, or known only in part.
	Turns, UnpricedTurns int
	CostUSD              float64
	// ContextTokens and ContextSize are zero if they are unknown.
	ContextTokens, ContextSize int64
}
