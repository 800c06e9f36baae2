// Package domain defines the records that Errand stores besides runs: deliveries, conversations, pairings,
// bindings, schedules and published flows.
package domain

import (
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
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
	// Last is the latest of this generation that had a Latest with it.
	LastRun string
}

// A Pairing is a stranger's request to use a bot and, once Approved, their leave to.
type Pairing struct {
	Sender string
	// ReplyTo is where they asked, and names the bot's account.
	ReplyTo run.Destination
	// Code and Expires are those of a request that is not approved.
	Code              string
	Expires, Approved time.Time
	ApprovedBy        string
}

// A Binding sends what a sender, or anyone in a chat, writes to a bot to a Target.
type Binding struct {
	// Scope is "chat" or "sender", and says what ID is.
	Scope, ID string
	Target
	// Session is "thread", "chat" or "fixed": how far one conversation reaches.
	Session string
}

// A Usage is what one person has had of one agent.
type Usage struct {
	Person, Agent string
	Runs          int
	trace.Usage
}
