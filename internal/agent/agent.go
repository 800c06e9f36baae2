// Package agent defines the interface between Errand and the programs and servers that answer prompts. The
// adapters are in its subpackages, and each must pass the suite in agenttest.
package agent

import (
	"context"
	"errors"
	"slices"

	"errand/internal/core/setting"
	"errand/internal/host/sandbox"
)

// An Agent answers prompts. It is safe for concurrent use, but turns with the same Key never overlap.
type Agent interface {
	Traits() Traits

	// Run runs one turn and reports its events to host. It returns nil only if the back end reported a normal
	// end, and it does not call host after it returns. When ctx is done, Run stops the turn and returns
	// context.Cause(ctx) within seconds, even if the back end does not respond.
	Run(ctx context.Context, turn Turn, host Host) error

	// Release frees the agent's resources, including processes, for a Key with no running turn. A later turn
	// may still restore the session.
	Release(key string)

	// Close stops all of the agent's processes and connections, and waits for them to end.
	Close()
}

// A Preparer is an Agent that can open a session before any turn needs it.
type Preparer interface {
	// Prepare opens a session as Run would, and sends no prompt. The session ends with Release(turn.Key), unless a turn has
	// taken it over. That turn gets a new session instead, if it has another folder, sandbox, tools or instructions.
	Prepare(ctx context.Context, turn Turn) error
	// IsPrepared reports whether that session is still open. Its process may have ended, or made room for another.
	IsPrepared(key string) bool
}

// Traits describe an agent: what the caller must store for it, and what is safe after a crash.
type Traits struct {
	// Repeatable means that it is safe to send the same prompt again.
	Repeatable bool
	// NeedsHistory means that the back end keeps no state, so each Turn must include History.
	NeedsHistory bool
	// OpensSessions means that the agent calls Host.SessionOpened before it sends a session's first prompt.
	OpensSessions bool
	// TakesTools means that the agent passes Turn.Tools to the back end.
	TakesTools bool
	// StartsProcesses means that the back end runs as Errand's child, and so inside Turn.Sandbox. The agent
	// must then begin Turn.Job in the same step that sends the prompt.
	StartsProcesses bool
	// HasKeeper means that the agent begins Turn.Job in that way although its back end is no child.
	HasKeeper bool
	// HasFiles means that the back end can read files on this machine. Only then can its answer send one.
	HasFiles bool
	// TakesAudio means that the agent may be given a voice message. If it cannot listen after all, it returns ErrNoAudio.
	TakesAudio bool
	// NeverAsks means that the back end runs commands without a request for permission.
	NeverAsks bool
}

// A Turn is one prompt in a session.
type Turn struct {
	// Key identifies the sequence of turns that this turn belongs to, such as a conversation.
	Key string
	// Session is the id that was last reported for Key, or empty for a first turn.
	Session string
	// Spare is the Key that was given to Preparer.Prepare, if this first turn may take over that session.
	Spare string
	// MustRestore makes Run return ErrSessionLost, without sending the prompt, if Session cannot be restored.
	// If it is false, the agent starts a new session in that case.
	MustRestore bool
	// Job names the prompt for the keeper of the back end's process, if it has one. The caller releases it.
	Job string
	// Attach is a handle from Host.TurnAccepted or SessionHost.LateOutput, or a Job of an earlier Errand. If it is
	// set, the agent does not send Prompt. It reports that earlier turn from its start, or returns ErrTurnLost.
	Attach string
	// Unrepeatable means that the config says that the prompt has effects. It is then not sent again after a failure.
	Unrepeatable bool
	// Isolated means that the turn must not share a process with other keys.
	Isolated bool
	// SessionHost is nil unless the session belongs to a conversation.
	SessionHost SessionHost
	// Settings override those in the agent's config. They are set only for an Adjuster.
	Settings setting.Values
	// Instructions apply to the whole session. They become part of the system prompt where that is possible.
	Instructions string

	// TraceParent is the W3C header that the adapter passes to the back end. It may be empty.
	TraceParent string

	// Dir is the absolute path of the working folder, which must exist.
	Dir string
	// Sandbox confines every process that the adapter starts for the turn. It is nil if the sandbox is off.
	Sandbox *sandbox.Policy
	Prompt  string
	// AllowCommand lets the back end run Prompt as one of its own commands, such as /compact. Without
	// it, the adapter must send Prompt so that the back end reads it as plain text.
	AllowCommand bool
	Files        []File
	History      []Exchange // oldest first
	// Effects are what the turn may do without permission. They are for back ends that cannot ask.
	Effects []Effect
	// Tools is nil if the turn has no tools. It is set only with Isolated, and only if Traits.TakesTools is
	// true.
	Tools *Tools
}

// ToolServer is the name of Errand's MCP server, as agents see it.
const ToolServer = "errand"

// Tools tells an agent how to reach Errand's MCP server. The server authorises each call itself, so adapters
// grant the agent's permission requests for these tools.
type Tools struct {
	// Token is the same for all turns of a session. It is valid only while a turn is running.
	URL, Token string
	// Has reports whether the server may offer this agent a tool with the given name.
	Has func(tool string) bool
	// Busy reports whether the agent is waiting for a call's result.
	Busy func() bool
}

// A File is an attachment to a prompt. If the back end cannot accept its content, the adapter sends its path,
// or fails the turn with an explanation. A file is never dropped silently.
type File struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	// Path is absolute. The file is readable until the turn ends.
	Path string `json:"path"`
	// Voice marks a voice message, which is part of what the person said.
	Voice bool `json:"voice,omitempty"`
}

// ErrNoAudio means that a voice message could be neither transcribed nor listened to.
var ErrNoAudio = errors.New("voice messages cannot be heard here; type it, or ask the bot's owner to set transcribe in errand.yaml")

// IsModelImage reports whether a media type is one of the image formats that models commonly accept.
func IsModelImage(mediaType string) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType)
}

// An Exchange is an earlier prompt and its answer.
type Exchange struct {
	Prompt, Answer string
}

// A Session identifies the conversation state that the back end keeps for a Key.
type Session struct {
	ID string
	// Restorable means that a new process can continue the session.
	Restorable bool
	// Cleared means that the agent began this session on request, as after /clear, and lost nothing.
	Cleared bool
}

// A Host receives the events and requests of one turn. Errand implements it, and adapters call it.
type Host interface {
	// SessionOpened stores a session that differs from Turn.Session. The agent calls it before it sends the
	// prompt, or afterwards for a Cleared session. The turn fails with any error that it returns.
	SessionOpened(Session) error

	// TurnAccepted stores the handle of a turn that keeps running even if Errand stops.
	TurnAccepted(handle string) error

	// Observe receives the turn's events in order, one at a time. It does no I/O, so the goroutine that reads
	// from the back end can call it. A fast back end is then slowed down, and no event is dropped.
	Observe(Event)

	// SaveFile stores a file that a remote back end gives as part of its answer. It returns the Markdown that
	// stands for the file in the answer's text.
	SaveFile(name string, data []byte) (mention string, err error)

	// Permit decides whether the agent may do one action. It may wait for a person, so do not call it from
	// the goroutine that reads from the back end. It denies the request as soon as ctx is done.
	Permit(ctx context.Context, request Permission) Verdict
	// Ask puts a question to a person, and waits like Permit. It returns an error if ctx is done first, or if
	// the question cannot be asked.
	Ask(ctx context.Context, question Question) (Answer, error)
}
