package run

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"errand/internal/core/flow"
)

// An Attempt is one handing out of a step's work.
type Attempt struct {
	Path   string
	Serial int
}

// A Task is the work of an Attempt, with every expression evaluated: a Turn or a Command. It may
// hold secrets, and is never stored. Each Task is answered by a Finish, a Recover or a Suspend.
type Task struct {
	Attempt
	Dir    string
	Schema *flow.Schema
	// Timeout is zero where the step states none.
	Timeout time.Duration

	Turn    *Turn
	Command *Command
}

// A Turn is a prompt for an agent.
type Turn struct {
	Agent, Prompt string
	// Effects narrow the agent's own, unless nil.
	Effects []string
	// Session is the key that the session is stored under, and Key the one that its agent knows. Kept
	// means that a later turn may continue it, and Shared that it is a conversation's, and outlives the run.
	Session, Key        string
	Continuable, Shared bool
	// Resume asks to continue a session that was cut off, and Attach to follow a turn that was not.
	Resume bool
	Attach string
}

// A Command is Argv, or else a Script for the shell.
type Command struct {
	Argv   []string
	Script string
	Env    map[string]string
	Stdin  string
}

// evaluator turns values into text, and keeps the first error.
type evaluator struct {
	scope
	err error
}

func (e *evaluator) text(value *flow.Value) string {
	text, err := e.scope.text(value)
	e.err = cmp.Or(e.err, err)
	return text
}

func (s *State) task(n *node) (Task, error) {
	e := &evaluator{scope: scope{s, n}}
	task := Task{Attempt: Attempt{n.Path, n.Progress.Dispatches}, Timeout: n.def.Timeout}
	switch action := n.def.Action.(type) {
	case *flow.Run:
		task.Dir, task.Schema = e.text(action.Dir), action.Schema
		task.Command = &Command{Script: action.Script, Stdin: e.text(action.Stdin), Env: map[string]string{}}
		for _, arg := range action.Argv {
			task.Command.Argv = append(task.Command.Argv, e.text(arg))
		}
		for name, value := range action.Env {
			task.Command.Env[name] = e.text(value)
		}
		return task, e.err
	case *flow.Agent:
		task.Dir, task.Schema = e.text(action.Dir), action.Schema
		task.Turn = &Turn{Prompt: e.text(action.Prompt), Effects: action.Effects, Continuable: action.Continued || action.Session != ""}
	case *flow.Branch:
		task.Turn = &Turn{Prompt: e.judgePrompt(action), Effects: []string{"read"}}
		if e.err == nil {
			task.Schema, e.err = verdictSchema(action)
		}
	}
	turn, p := task.Turn, &n.Progress
	turn.Agent, turn.Resume, turn.Attach = n.agent(), p.Resume, p.Handle
	if turn.Shared = s.Run.SharesSession(); turn.Shared {
		turn.Continuable, turn.Key, p.Session = true, AgentKey(s.Run.Origin.Conversation, turn.Agent), s.Run.Origin.sessionKey(turn.Agent)
	} else if p.Session == "" {
		p.Session = cmp.Or(e.continuedSession(), fmt.Sprintf("%s/%s/%d", s.Run.ID, n.Path, p.Dispatches))
	}
	turn.Session, turn.Key = p.Session, cmp.Or(turn.Key, p.Session)
	return task, e.err
}

// continuedSession returns the key of the session that the step names, if that step has had one.
func (v scope) continuedSession() string {
	action, ok := v.from.def.Action.(*flow.Agent)
	if !ok || action.Session == "" {
		return ""
	}
	def := v.from.frame.flow.ByID[action.Session]
	if n := v.find(def); n != nil && n != v.from {
		return n.Progress.Session
	}
	for before := range v.earlier(def) {
		if n := before.find(def); n != nil {
			return n.Progress.Session
		}
	}
	return ""
}

// judgePrompt shows the judge every case with its condition and, unless the branch has a prompt of
// its own, the flow's input and the output of the step before.
func (e *evaluator) judgePrompt(branch *flow.Branch) string {
	var prompt strings.Builder
	prompt.WriteString("Choose the first of these cases whose condition holds.\n\n")
	for _, route := range branch.Routes {
		fmt.Fprintf(&prompt, "- %s: %s\n", route.Case, cmp.Or(e.text(route.When), "none of the above"))
	}
	if branch.Prompt != nil {
		fmt.Fprintf(&prompt, "\n%s", e.text(branch.Prompt))
		return prompt.String()
	}
	fmt.Fprintf(&prompt, "\nThe input of this work:\n%s\n", flow.Text(e.Variable("input")))
	if siblings := e.from.parent.children; len(siblings) > 1 && siblings[len(siblings)-2].Path != guardID {
		before := siblings[len(siblings)-2]
		fmt.Fprintf(&prompt, "\nThe output of the step before:\n%s\n", flow.Text(before.output.of(before.Output)))
	}
	return prompt.String()
}

// verdictSchema fits the name of a case, bare or as {"case": NAME}: agents give either.
func verdictSchema(branch *flow.Branch) (*flow.Schema, error) {
	cases := make([]string, len(branch.Routes))
	for i, route := range branch.Routes {
		cases[i] = route.Case
	}
	names, err := flow.Encode(cases)
	if err != nil {
		return nil, err
	}
	return flow.NewSchema(fmt.Appendf(nil,
		`{"anyOf":[{"type":"object","required":["case"],"properties":{"case":{"enum":%[1]s}}},{"type":"string","enum":%[1]s}]}`, names))
}

// chosenRoute returns the slot of the route that a judge's output names, or -1.
func chosenRoute(branch *flow.Branch, output any) int {
	if verdict, ok := output.(map[string]any); ok {
		output = verdict["case"]
	}
	for slot, route := range branch.Routes {
		if output == route.Case {
			return slot
		}
	}
	return -1
}
