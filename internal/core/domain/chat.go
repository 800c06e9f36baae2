// Package domain defines the records that Errand stores besides runs: deliveries, conversations, pairings,
// bindings, schedules and published flows.
package domain

import (
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// A Target is what answers a message: an agent or a published flow.
type Target struct{ Agent, Flow string }

// Name returns the name of the agent or flow.
func (t Target) Name() string { return t.Agent + t.Flow }

// A Conversation is the stored state of a conversation, apart from its runs and sessions.
type Conversation struct {
	Generation int
	// Chosen is the target that somebody picked with /agent. It is empty by default.
	Chosen Target
	// LastRun is the id that store.SetLastRun recorded most recently in this generation.
	LastRun string
}

// A Pairing is an unknown sender's request to use a bot. Once Approved is set, it is their permission.
type Pairing struct {
	Sender string
	// ReplyTo is the chat in which the sender asked. It includes the bot's account.
	ReplyTo run.Destination
	// Code and Expires are set only until the request is approved.
	Code              string
	Expires, Approved time.Time
	ApprovedBy        string
}

// A Binding routes the messages of one sender or one chat to a Target.
type Binding struct {
	// Scope is "chat" or "sender", and says which kind of id ID is.
	Scope, ID string
	Target
	// Session is "thread", "chat" or "fixed". It says which messages share a conversation.
	Session string
}

// A Usage counts one person's runs and tokens with one agent.
type Usage struct {
	Person, Agent string
	// Day is set only if the usage is split by day.
	Day  string
	Runs int
	trace.Usage
}
