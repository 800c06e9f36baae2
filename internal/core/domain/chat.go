// Package domain defines the records that Errand stores besides runs: deliveries, conversations, pairings,
// bindings, schedules and published flows.
package domain

import (
	"time"

	"errand/internal/core/run"
	"errand/internal/core/setting"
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
	// Project is what somebody picked with /project: a name, or config.NoProject. It is empty by default.
	Project string
	// LastRun is the id that store.SetLastRun recorded most recently in this generation.
	LastRun string
	// Settings holds what people have chosen with /model, /effort and /mode, by agent.
	Settings map[string]setting.Values
}

// A Pairing is an unknown sender's request to use a bot. Once Approved is set, it is their permission.
type Pairing struct {
	// Person is the sender's name, if they have one. It is not stored here.
	Person string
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

// A Usage counts one person's runs and tokens with one agent, on one project or on none.
type Usage struct {
	Person, Agent, Project string
	// Day is set only if the usage is split by day.
	Day string
	// UnpricedRuns counts the Runs whose cost is unknown, or known only in part.
	Runs, UnpricedRuns int
	trace.Usage
}

// Add returns u with the counts of more added.
func (u Usage) Add(more Usage) Usage {
	u.Runs, u.UnpricedRuns, u.Usage = u.Runs+more.Runs, u.UnpricedRuns+more.UnpricedRuns, u.Plus(more.Usage)
	return u
}
