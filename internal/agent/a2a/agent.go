// Package a2a is the adapter for a remote agent that speaks version 1 of the Agent2Agent protocol. A session is a
// context of that protocol, and a turn is a task.
package a2a

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

var (
	errClosed = agent.Mark(errors.New("ask the agent: it was closed"), agent.ErrCutOff)
	// A task without a stored id may be running, and the protocol cannot tell whether a context still exists.
	errNoTask = agent.Mark(errors.New("the agent's task cannot be found again"), agent.ErrSessionLost)
)

// Agent sends prompts to one remote agent.
type Agent struct {
	settings   Settings
	httpClient *http.Client
	calls      *agent.Calls
}

// New returns an agent for validated settings.
func New(settings Settings, httpClient *http.Client) *Agent {
	return &Agent{settings: settings, httpClient: httpClient, calls: agent.NewCalls()}
}

// Traits implements agent.Agent.
func (*Agent) Traits() agent.Traits { return agent.Traits{OpensSessions: true} }

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	return a.calls.Run(trace.WithParent(ctx, turn.TraceParent), func(ctx context.Context, _ context.CancelCauseFunc) error {
		if turn.Attach != "" {
			return a.attach(ctx, turn, host)
		}
		return a.start(ctx, turn, host)
	})
}

func (a *Agent) start(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if turn.MustRestore {
		return errNoTask
	}
	message, err := newMessage(turn)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	remote, err := a.connect(ctx)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	if turn.Session == "" {
		message.ContextID = sdk.NewContextID()
		if err := host.SessionOpened(agent.Session{ID: message.ContextID, Restorable: true}); err != nil {
			return err
		}
	}
	t := newTask(remote, host, message.ContextID)
	err = t.send(ctx, message)
	if turn.Session == "" && t.id == "" && errors.Is(err, sdk.ErrInvalidParams) {
		message.ContextID = "" // An agent may insist on choosing the ids of its contexts.
		err = t.send(ctx, message)
	}
	return t.finish(ctx, err)
}

func (a *Agent) attach(ctx context.Context, turn agent.Turn, host agent.Host) error {
	var remote *remote
	err := retry(ctx, func() (err error) {
		remote, err = a.connect(ctx)
		return err
	})
	if err != nil {
		return agent.Mark(err, agent.ErrTurnLost)
	}
	t := newTask(remote, host, turn.Session)
	t.id = sdk.TaskID(turn.Attach)
	if err := t.refresh(ctx); errors.Is(err, sdk.ErrTaskNotFound) {
		return agent.ErrTurnLost
	} else if err != nil {
		return t.finish(ctx, err)
	}
	return t.finish(ctx, nil)
}

func newMessage(turn agent.Turn) (*sdk.Message, error) {
	prompt := turn.Prompt
	if !turn.AllowCommand {
		prompt = agent.PlainText(prompt)
	}
	if turn.Session == "" && turn.Instructions != "" {
		prompt = agent.InstructionsBlock(turn.Instructions) + prompt
	}
	message := sdk.NewMessage(sdk.MessageRoleUser, sdk.NewTextPart(prompt))
	message.ContextID = turn.Session
	size := 0
	for _, file := range turn.Files {
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, fmt.Errorf("attach %q: %w", file.Name, err)
		}
		if size += len(data); size > maxContent {
			return nil, fmt.Errorf("attach %q: the files are over the limit of %d MiB in all; send fewer", file.Name, maxContent>>20)
		}
		message.Parts = append(message.Parts, &sdk.Part{Content: sdk.Raw(data), Filename: file.Name, MediaType: file.MediaType})
	}
	return message, nil
}

var _ agent.Checker = (*Agent)(nil)

// Check implements agent.Checker. It reads the card, and tries the key by asking for a task that does not exist.
func (a *Agent) Check(ctx context.Context, _ agent.CheckOptions) []agent.CheckResult {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	remote, err := a.connect(ctx)
	if err != nil {
		return []agent.CheckResult{{Name: "card", Detail: err.Error()}}
	}
	reachable := agent.CheckResult{Name: "reachable", OK: true, Detail: "the agent answers"}
	if _, err := remote.GetTask(ctx, &sdk.GetTaskRequest{ID: sdk.NewTaskID()}); err != nil && !errors.Is(err, sdk.ErrTaskNotFound) {
		reachable.OK, reachable.Detail = false, describe(err)
	}
	return []agent.CheckResult{{Name: "card", OK: true, Detail: fmt.Sprintf("it is called %.100q", remote.name)}, reachable}
}

// Release implements agent.Agent.
func (*Agent) Release(string) {}

// Close implements agent.Agent.
func (a *Agent) Close() {
	a.calls.Close(errClosed)
	a.httpClient.CloseIdleConnections()
}
