package hermes

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"runtime"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// A bridge is HERMES_BRIDGE_COMMAND: a shell line that reads a prompt and writes the answer.
type bridge struct {
	line  string
	procs *proc.Supervisor
}

func (b *bridge) play(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if turn.Attach != "" {
		return agent.ErrTurnLost
	}
	argv := []string{"sh", "-c", b.line}
	if runtime.GOOS == "windows" {
		argv = []string{"cmd", "/c", b.line}
	}
	spec := proc.Spec{Argv: argv, Dir: turn.Dir}
	if home := variable("HERMES_HOME"); home != "" {
		spec.Env = map[string]string{"HERMES_HOME": home}
	}
	process, err := b.procs.Start(ctx, spec)
	if err != nil {
		return agent.Mark(fmt.Errorf("run HERMES_BRIDGE_COMMAND: %w", err), agent.ErrNotStarted)
	}
	defer process.Stop()
	defer context.AfterFunc(ctx, func() { process.Stop() })()
	go func() {
		defer process.Stdin().Close()
		_, _ = io.WriteString(process.Stdin(), withPaths(turn.Prompt, turn.Files)) // it need not read
	}()
	lines := bufio.NewScanner(process.Stdout())
	lines.Buffer(nil, maxFileSize)
	for separator := ""; lines.Scan(); separator = "\n" {
		host.Observe(agent.Text(separator + lines.Text()))
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read from HERMES_BRIDGE_COMMAND, whose lines may have %d MiB: %w", maxFileSize>>20, err)
	}
	exit := process.Wait()
	if exit.Code == 0 {
		return ctx.Err()
	}
	err = fmt.Errorf("run HERMES_BRIDGE_COMMAND: %s: %s", exit.Status, process.StderrTail())
	if exit.Code < 0 {
		return agent.Mark(err, agent.ErrCutOff)
	}
	return err
}
