// Package agent is the contract between Errand and the programs and servers that answer prompts.
// Adapters live in its subpackages and must pass the suite in agenttest.
package agent

import (
	"context"
	"errors"
)

// An Agent answers prompts. Its methods are safe for concurrent use, but a caller never has two
// turns with the same Key in flight.
type Agent interface {
	Traits() Traits

	// Run plays one turn, telling host what happens, and its return is the turn's one end: nil only
	// if the back end said that it had finished normally. It makes no call to host after that.
	// Once ctx is done it stops the turn and returns context.Cause(ctx) within seconds, whatever
	// the back end does.
	Run(ctx context.Context, turn Turn, host Host) error

	// Release frees what the agent holds for a Key that has no turn in flight, processes included.
	// A later turn may still ask to restore the session.
	Release(key string)

	// Close ends all of the agent's processes and connections, and waits for them.
	Close()
}

// Traits tell the caller what to remember for an agent, and what is safe after a crash.
type Traits struct {
	// Repeatable means that asking again does no harm.
	Repeatable bool
	// NeedsHistory means that the back end remembers nothing, so each Turn carries History.
	NeedsHistory bool
	// OpensSessions means that no prompt leaves before Host.SessionOpened has stored its session.
	OpensSessions bool
	// TakesTools means that it hands Turn.Tools to the back end.
	TakesTools bool
	// HasFiles means that the back end can read files on this machine. Only then can its answer send one.
	HasFiles bool
	// NeverAsks means that the back end runs commands without a request for permission.
	NeverAsks bool
}

// A Turn is one prompt in a session.
type Turn struct {
	// Key names the line of turns that this one belongs to, such as a conversation.
	Key string
	// Session is the id that was last reported for Key, or empty for a first turn.
	Session string
	// MustRestore asks for ErrSessionLost, and no prompt, if Session cannot be continued.
	// Without it the agent goes on in a new session.
	MustRestore bool
	// Attach is a handle from Host.TurnAccepted. The agent follows that turn from its start
	// instead of sending Prompt, or returns ErrTurnLost.
	Attach string
	// Isolated keeps the turn out of any process that serves other keys.
	Isolated bool

	// Dir is the absolute path of an existing folder to work in.
	Dir    string
	Prompt string
	// AllowCommand lets the back end run Prompt as one of its own commands, such as /compact. Without
	// it, the adapter must send Prompt so that the back end reads it as plain text.
	AllowCommand bool
	Files        []File
	History      []Exchange // oldest first
	// Effects are what the turn may do unasked, for a back end that cannot ask.
	Effects []Effect
	// Tools is nil for a turn that has none. It comes only with Isolated, to an agent that TakesTools.
	Tools *Tools
}

// ToolServer is the name under which an agent knows Tools.
const ToolServer = "errand"

// Tools is the way to Errand's MCP server. That decides on each call itself, so the agent's own
// requests for permission to call it are granted.
type Tools struct {
	// Token is the same for each turn of a session, and calls work only during them.
	URL, Token string
	// Has reports whether the server could have a tool of that name for this agent.
	Has func(tool string) bool
	// Busy reports whether the agent is waiting for a call's result.
	Busy func() bool
}

// A File comes with a prompt. An agent that cannot take it as content is given its path, or else
// the turn fails with a word on why: it is never dropped in silence.
type File struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	// Path is absolute, and readable for as long as the turn lasts.
	Path string `json:"path"`
}

// An Exchange is an earlier prompt and its answer.
type Exchange struct {
	Prompt, Answer string
}

// A Session is the back end's memory of a line of turns.
type Session struct {
	ID string
	// Restorable means that a new process can continue it.
	Restorable bool
	// Cleared means that the agent began this session on request, as after /clear, and lost nothing.
	Cleared bool
}

// The Host is Errand's side of a turn.
type Host interface {
	// SessionOpened stores a session that differs from Turn.Session. The agent calls it before the
	// prompt is sent, or after it for a session that is Cleared, and ends the turn with its error.
	SessionOpened(Session) error

	// TurnAccepted stores the handle of a turn that goes on even if Errand stops.
	TurnAccepted(handle string) error

	// Observe takes the turn's events in order, one call at a time. It does no I/O, so an adapter
	// calls it straight from its reader: a fast back end is slowed down, and nothing is dropped.
	Observe(Event)

	// Permit reports whether the agent may do something this once. It may wait for a person, so
	// it must not be called from a reader, and it returns false as soon as ctx is done.
	Permit(ctx context.Context, request Permission) bool
}

var (
	// ErrSessionLost ends a turn that had MustRestore set.
	ErrSessionLost = errors.New("the agent could not restore its session")
	// ErrTurnLost ends a turn that had Attach set.
	ErrTurnLost = errors.New("the back end no longer has the turn")
	// ErrLeaving is the cause of a turn's context when Errand shuts down. A turn that has been
	// reported to Host.TurnAccepted is then left running, to be attached to later.
	ErrLeaving = errors.New("the server is shutting down")
	// ErrNotStarted marks a failure that came before the prompt could have any effect.
	ErrNotStarted = errors.New("the prompt was not taken")
	// ErrCutOff marks a failure that leaves unknown what the agent had done by then: its process
	// died, it fell silent, or its stream stopped short.
	ErrCutOff = errors.New("the turn was cut off")
)

// Mark returns an error that reads as err and also matches mark, one of the errors above.
func Mark(err, mark error) error { return marked{err, mark} }

type marked struct{ err, mark error }

func (m marked) Error() string   { return m.err.Error() }
func (m marked) Unwrap() []error { return []error{m.err, m.mark} }
