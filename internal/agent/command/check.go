package command

import (
	"context"
	"fmt"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

var _ agent.Checker = (*Agent)(nil)

// Check implements agent.Checker. It only looks for the program, because running it would start a turn.
func (a *Agent) Check(_ context.Context, options agent.CheckOptions) []agent.CheckResult {
	program, err := a.locate(options.Dir)
	if err != nil {
		return []agent.CheckResult{{Name: "installed", Detail: agent.WithInstallHint(err, a.settings.Install).Error()}}
	}
	return []agent.CheckResult{{Name: "installed", OK: true, Detail: program}}
}

func (a *Agent) locate(dir string) (string, error) {
	program, err := proc.Find(a.settings.Command[0], dir, a.settings.Env)
	if err != nil {
		return "", fmt.Errorf("find %s: %w", a.settings.Command[0], err)
	}
	return program, nil
}
