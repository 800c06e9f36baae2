// Package command runs any program that reads a prompt, prints an answer and exits.
//
// Each turn starts one process. Its output is plain text, or JSON lines in a coding agent's dialect.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/core/trace"
	"errand/internal/host/proc"
)

// Agent implements agent.Agent.
type Agent struct {
	settings Settings
	procs    *proc.Supervisor
	calls    *agent.Calls
}

var _ agent.Agent = (*Agent)(nil)

// New returns an agent for validated settings.
func New(settings Settings, procs *proc.Supervisor) *Agent {
	return &Agent{settings: settings, procs: procs, calls: agent.NewCalls()}
}

// Traits implements agent.Agent.
func (a *Agent) Traits() agent.Traits {
	return agent.Traits{NeedsHistory: a.settings.History, StartsProcesses: true, HasFiles: true, TakesAudio: true, NeverAsks: true}
}

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if ctx.Err() == nil && a.calls.Context().Err() != nil {
		return agent.Mark(proc.ErrClosed, agent.ErrNotStarted)
	}
	return a.calls.Run(ctx, func(ctx context.Context, cancel context.CancelCauseFunc) error {
		return a.run(ctx, cancel, turn, host)
	})
}

func (a *Agent) run(ctx context.Context, cancel context.CancelCauseFunc, turn agent.Turn, host agent.Host) error {
	activity := make(activityWriter, 1)
	process, err := a.start(ctx, turn, activity)
	if err != nil {
		return err
	}
	defer process.Stop()
	go a.watch(ctx, cancel, process, activity)

	output := newOutputParser(a.settings.Output, host, slices.ContainsFunc(a.settings.Command, isResumeFlag))
	if err := a.copyOutput(process.Stdout(), io.MultiWriter(activity, output)); err != nil {
		cancel(err)
	}
	exit := process.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if exit.Stopped && turn.Attach != "" {
		return agent.ErrTurnLost
	}
	return a.turnError(output.end(), exit, process.StderrTail())
}

// isResumeFlag reports whether an argument makes Claude Code continue a session.
func isResumeFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"-c", "--continue", "-r", "--resume"}, name)
}

// start starts the turn's process, or attaches to it.
func (a *Agent) start(ctx context.Context, turn agent.Turn, stderr io.Writer) (*proc.Process, error) {
	if turn.Attach != "" {
		// A job with notes is that of another kind of agent, which had this name before the restart.
		if process := a.procs.Attach(turn.Attach, stderr); process != nil && len(process.InheritedJobs()[0].Notes) == 0 {
			return process, nil
		} else if process != nil {
			process.Stop()
		}
		return nil, agent.ErrTurnLost
	}
	if turn.MustRestore {
		return nil, agent.ErrSessionLost
	}
	argv, input, err := a.invocation(turn)
	if err != nil {
		return nil, agent.Mark(err, agent.ErrNotStarted)
	}
	process, err := a.procs.Start(ctx, proc.Spec{
		Argv: argv, Dir: turn.Dir, Env: trace.AddParent(a.settings.Env, turn.TraceParent), Sandbox: turn.Sandbox.WithProgram(a.settings.Command),
		Job: turn.Job, Input: &input, Stderr: stderr,
	})
	if err != nil {
		return nil, agent.Mark(agent.WithInstallHint(err, a.settings.Install), agent.ErrNotStarted)
	}
	return process, nil
}

// Release implements agent.Agent.
func (*Agent) Release(string) {}

// Close implements agent.Agent.
func (a *Agent) Close() { a.calls.Close(errClosed) }

var errClosed = agent.Mark(errors.New("the program was stopped: its agent was closed"), agent.ErrCutOff)

// name returns the program's name for error messages.
func (a *Agent) name() string { return filepath.Base(a.settings.Command[0]) }

// copyOutput copies the program's output, and returns an error if it exceeds max_output.
func (a *Agent) copyOutput(from io.Reader, to io.Writer) error {
	if _, err := io.CopyN(to, from, int64(a.settings.MaxOutput)); err != nil {
		return nil // The output has ended. No other error is possible here.
	}
	if n, _ := io.ReadFull(from, make([]byte, 1)); n == 0 {
		return nil
	}
	return agent.Mark(fmt.Errorf("%s printed more than %d bytes and was stopped; have it print less, or raise max_output",
		a.name(), a.settings.MaxOutput), agent.ErrCutOff)
}

// An activityWriter signals on its channel when data is written. It never blocks.
type activityWriter chan struct{}

func (p activityWriter) Write(data []byte) (int, error) {
	select {
	case p <- struct{}{}:
	default:
	}
	return len(data), nil
}

// watch cancels the turn after the idle timeout, and stops the process when the turn is cancelled.
func (a *Agent) watch(ctx context.Context, cancel context.CancelCauseFunc, process *proc.Process, activity activityWriter) {
	idle := time.NewTimer(a.settings.IdleTimeout)
	defer idle.Stop()
	for {
		select {
		case <-activity:
			idle.Reset(a.settings.IdleTimeout)
		case <-idle.C:
			cancel(agent.Mark(fmt.Errorf("%s printed nothing for %v; if its work can be silent for so long, raise idle_timeout%s",
				a.name(), a.settings.IdleTimeout, agent.QuoteStderr(process.StderrTail())), agent.ErrCutOff))
		case <-process.Done():
			return
		case <-ctx.Done():
			process.Stop()
			return
		}
	}
}
