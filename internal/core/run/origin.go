package run

import (
	"fmt"
	"strings"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/message"
)

// An Origin says who a run is for.
type Origin struct {
	Source string `json:"source"` // such as "chat", "schedule" or "api"
	// Internal marks a turn that Errand asks for on its own behalf. It has no effects, so it is simply
	// asked again after a crash, and what stands for its source makes its output from its answer.
	Internal bool `json:"reviewed,omitempty"`
	// Sender is on ReplyTo's channel, and empty for the token's holder.
	Sender string `json:"sender,omitempty"`
	// ReplyTo is nil for a run that has no chat.
	ReplyTo *Destination `json:"reply_to,omitempty"`

	// Conversation names the line that the run waits in, and its agent's session. It may be empty.
	// Generation counts how often that conversation has started afresh.
	Conversation string `json:"conversation,omitempty"`
	Generation   int    `json:"generation,omitempty"`
	// StartedIn is the conversation of a run that goes its own way, outside any line.
	StartedIn string `json:"started_in,omitempty"`
	// AllowCommand means that an admin typed the prompt, so it may be one of the agent's own commands.
	AllowCommand bool `json:"allow_command,omitempty"`
	// Attachments go with a turn's prompt.
	Attachments []message.Attachment `json:"attachments,omitempty"`

	Schedule *ScheduleInfo `json:"schedule,omitempty"`
	// Parents are the runs whose agents' tools have led to this one, the first of them first.
	Parents []string `json:"parents,omitempty"`
	// NoSchedules holds for the run's tools, and for those of the runs that they start.
	NoSchedules bool `json:"adds_no_schedules,omitempty"`
}

// Person returns who the run is for. A stored run has no sender if it is the owner's. That is safe,
// because a run is stored only if its principal is this person: see identity.Principal.CheckStart.
func (o Origin) Person() identity.Person {
	if o.Sender == "" {
		return identity.Owner().Person
	}
	return identity.Person{Channel: o.Channel(), Sender: o.Sender}
}

// Channel returns the name of the channel that the run reports to, or "".
func (o Origin) Channel() string {
	if o.ReplyTo == nil {
		return ""
	}
	return o.ReplyTo.Channel
}

// ScheduleInfo is what a schedule asks of a run that it starts. Nobody is waiting for such a run, so its
// chat is shown no progress.
type ScheduleInfo struct {
	Name string `json:"name"`
	// OnlyIf is a command that runs first, and ends the run in silence by exiting with 1.
	OnlyIf []string `json:"only_if,omitempty"`
	// KeepSession gives the turn its conversation's session, and not one of its own.
	KeepSession bool `json:"keep_session,omitempty"`
	// IdleTimeout ends a turn whose agent has shown no activity for that long.
	IdleTimeout time.Duration `json:"idle_timeout,omitempty"`
}

// SharesSession reports whether the run is a turn in its conversation's session.
func (r *Run) SharesSession() bool {
	schedule := r.Origin.Schedule
	return r.Flow == "" && r.Origin.Conversation != "" && (schedule == nil || schedule.KeepSession)
}

// BlocksQueue reports whether the later runs of its conversation must wait for this one.
func (r *Run) BlocksQueue() bool {
	stepsAside := r.Status == Waiting && r.Origin.Schedule != nil && !r.SharesSession()
	return r.Origin.Conversation != "" && r.Status != Interrupted && !stepsAside
}

// AgentKey is how an agent knows a conversation, in every generation.
func AgentKey(conversation, agent string) string { return conversation + "/" + agent }

func (o Origin) sessionKey(agent string) string {
	return fmt.Sprintf("%s/%d", AgentKey(o.Conversation, agent), o.Generation)
}

var escapeKey = strings.NewReplacer("%", "%25", "/", "%2F")

// Key joins the parts of a conversation's or a message's name, so that no two lists give the same.
func Key(parts ...string) string {
	for i, part := range parts {
		parts[i] = escapeKey.Replace(part)
	}
	return strings.Join(parts, "/")
}

// A Destination is a chat. With an Account it is tied to that bot, whatever its channel is called.
type Destination struct {
	Channel string `json:"channel"`
	Account string `json:"account,omitempty"`
	message.Address
}

func (d Destination) String() string { return d.Channel + "/" + d.Chat }

// SameChat reports whether two destinations are in the same chat. Either may be nil.
func (d *Destination) SameChat(other *Destination) bool {
	return d != nil && other != nil && d.Channel == other.Channel && d.Chat == other.Chat
}

// SameThread reports whether two destinations are one thread of one chat. Either may be nil.
func (d *Destination) SameThread(other *Destination) bool {
	return d.SameChat(other) && d.Thread == other.Thread
}

// Destination reads CHANNEL/CHAT. Its error is a refusal.
func (s Env) Destination(name string) (*Destination, error) {
	var to Destination
	if to.Channel, to.Chat, _ = strings.Cut(name, "/"); to.Chat == "" {
		return nil, errs.Refuse(errs.ErrInvalid, "to is %q, which is not CHANNEL/CHAT", name)
	}
	if _, known := s.Admins[to.Channel]; !known {
		return nil, errs.Refuse(errs.ErrInvalid, "errand.yaml has no channel %q", to.Channel)
	}
	return &to, nil
}
