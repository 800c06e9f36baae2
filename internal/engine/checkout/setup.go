package checkout

import (
	"context"
	"fmt"
	"io"
	"strings"

	"errand/internal/host/proc"
	"errand/internal/text/printable"
)

// runSetup runs the project's setup in the checkout, inside a sandbox.
func (c *checkout) runSetup(ctx context.Context) error {
	project, err := c.m.project(c.Project)
	if err != nil || strings.TrimSpace(project.Setup) == "" {
		return err
	}
	c.progress(fmt.Sprintf(c.m.phrases().SettingUp, c.Project))
	policy, err := c.m.deps.Sandbox.ForSetup(c.Project, c.dir(), project.Sandbox)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, project.SetupTimeout,
		fmt.Errorf("the setup of project %s timed out after %s; raise projects.%[1]s.setup_timeout if it needs longer", c.Project, project.SetupTimeout))
	defer cancel()

	// Tools print their errors on either stream, so both go to the tail of one.
	process, err := c.m.deps.Procs.Start(ctx, proc.Spec{
		Argv: []string{"sh", "-ec", "exec >&2\n" + project.Setup}, Dir: c.dir(), Input: new(""), Uncapped: true, Sandbox: policy.WithRead(Readable(c.dir())...),
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { process.Stop() })()
	_, _ = io.Copy(io.Discard, process.Stdout()) // it cannot fail
	switch exit := process.Wait(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case exit.Code != 0 || exit.Stopped:
		output := strings.TrimSpace(printable.StripEscapes(process.StderrTail()))
		return policy.Explain(fmt.Errorf("the setup of project %s failed (%s), so there is no checkout; correct projects.%[1]s.setup, and try again\n%[3]s", c.Project, exit.Status, output))
	}
	return nil
}
