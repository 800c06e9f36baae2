package run

import (
	"cmp"
	"fmt"
	"time"

	"errand/internal/config"
	"errand/internal/core/flow"
	"errand/internal/core/message"
	"errand/internal/core/setting"
)

// An Attempt identifies one execution of a step's command or turn.
type Attempt struct {
	Path   string
	Serial int
}

// A Task is the Turn, Command or Git of an Attempt, with all expressions evaluated. It may contain secrets, and is
// never stored. The runner answers each Task with a Finish, a Recover or a Suspend.
type Task struct {
	Attempt
	Dir    string
	Schema *flow.Schema
	// Sandbox holds the step's own settings, if any.
	Sandbox *config.Sandbox
	// Timeout is zero if the step sets none.
	Timeout time.Duration
	// Kept means that the attempt began before a restart, and has gone on with its keeper.
	Kept bool

	// Checkout is where the task works, if its Project is set.
	Checkout Checkout
	// InRunFolder means that the task works in its run's own folder, so that keep finds no file of another run.
	InRunFolder bool

	Turn    *Turn
	Command *Command
	Git     *Git
	Receive *Receive

	// Files are the run's files that the step may read. Keep has the patterns of the files to store afterwards.
	Files []message.File
	Keep  []string
}

// A Turn is a prompt for an agent.
type Turn struct {
	Agent, Prompt string
	// Effects, unless nil, restrict the effects that the agent's config allows.
	Effects []string
	// Settings are the step's, or the conversation's.
	Settings setting.Values
	// Session is the session's key in the store, and Key is its key in the agent. Continuable means that a
	// later turn may continue the session. Shared means that the session belongs to a conversation, and
	// outlives the run.
	Session, Key        string
	Continuable, Shared bool
	// Resume asks to continue an interrupted session. Attach is the handle of a still running turn to follow.
	Resume bool
	Attach string
}

// A Command is a program to run: Argv, or a shell Script if Argv is nil.
type Command struct {
	Argv   []string
	Script string
	Env    map[string]string
	Stdin  string
}

// An evaluator evaluates values as text, and remembers the first error.
type evaluator struct {
	scope
	err error
}

func (e *evaluator) evalText(value *flow.Value) string {
	text, err := e.scope.evalText(value)
	e.err = cmp.Or(e.err, err)
	return text
}

func (s *State) newTask(n *node) (Task, error) {
	e := &evaluator{scope: scope{s, n}}
	task := Task{Attempt: Attempt{n.Path, n.Progress.Dispatches}, Sandbox: n.def.Sandbox, Timeout: n.def.Timeout}
	task.Checkout = s.checkoutOf(n)
	task.InRunFolder = task.Checkout.Project == "" && n.frame.flow.KeepsFiles && n.Path != guardID
	s.Run.Metadata.Project = cmp.Or(s.Run.Metadata.Project, task.Checkout.Project)
	switch action := n.def.Action.(type) {
	case *flow.Git:
		task.Git = &Git{action.Operation, e.evalText(action.Message)}
		return task, e.err
	case *Receive:
		task.Receive = action
		return task, nil
	case *flow.Run:
		task.Dir, task.Schema = e.evalText(action.Dir), action.Schema
		task.Command = &Command{Script: action.Script, Stdin: e.evalText(action.Stdin), Env: map[string]string{}}
		for _, arg := range action.Argv {
			task.Command.Argv = append(task.Command.Argv, e.evalText(arg))
		}
		for name, value := range action.Env {
			task.Command.Env[name] = e.evalText(value)
		}
		e.setFiles(&task)
		return task, e.err
	case *flow.Agent:
		task.Dir, task.Schema = e.evalText(action.Dir), action.Schema
		task.Turn = &Turn{Prompt: e.evalText(action.Prompt), Effects: action.Effects, Continuable: action.Continued || action.Session != ""}
		task.Turn.Settings = action.Settings
	case *flow.Branch:
		task.Turn = &Turn{Prompt: e.judgePrompt(action), Effects: []string{"read"}}
		if e.err == nil {
			task.Schema, e.err = verdictSchema(action)
		}
	}
	e.setFiles(&task)
	turn, p := task.Turn, &n.Progress
	turn.Agent, turn.Resume, turn.Attach = n.agent(), p.Resume, p.Handle
	turn.Shared = s.Run.SharesSession()
	if turn.Shared {
		turn.Continuable, turn.Key, p.Session = true, AgentKey(s.Run.Origin.Conversation, turn.Agent), s.Run.Origin.SessionKey(turn.Agent)
		turn.Settings = s.Run.Origin.Settings[turn.Agent]
	} else if p.Session == "" {
		p.Session = cmp.Or(e.continuedSession(), fmt.Sprintf("%s/%s/%d", s.Run.ID, n.Path, p.Dispatches))
	}
	turn.Session, turn.Key = p.Session, cmp.Or(turn.Key, p.Session)
	return task, e.err
}

// continuedSession returns the session key of the step that this step's session setting names, or "".
func (v scope) continuedSession() string {
	action, ok := v.from.def.Action.(*flow.Agent)
	if !ok || action.Session == "" {
		return ""
	}
	def := v.from.frame.flow.ByID[action.Session]
	if n := v.find(def); n != nil && n != v.from {
		return n.Progress.Session
	}
	for before := range v.earlierPasses(def) {
		if n := before.find(def); n != nil {
			return n.Progress.Session
		}
	}
	return ""
}
