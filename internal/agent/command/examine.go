package command

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

var _ agent.Examiner = (*Agent)(nil)

// Check implements agent.Checker. It only looks for the program, because running it would start a turn.
func (a *Agent) Examine(_ context.Context, dir string, _ bool) []agent.Finding {
	program, err := a.locate(dir)
	if err != nil {
		return []agent.Finding{{Check: "installed", Detail: a.advise(err).Error()}}
	}
	return []agent.Finding{{Check: "installed", OK: true, Detail: program}}
}

func (a *Agent) locate(dir string) (string, error) {
	program, err := proc.Find(a.settings.Command[0], dir, a.settings.Env)
	if err != nil {
		return "", fmt.Errorf("find %s: %w", a.settings.Command[0], err)
	}
	return program, nil
}

// advise adds how to get a program that is missing.
func (a *Agent) advise(err error) error {
	if a.settings.Install == "" || !errors.Is(err, exec.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w\nTo install it: %s", err, a.settings.Install)
}
