package app

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/engine/policy"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

// An agentChecker checks an agent in the folder and the sandbox that its turns would have.
type agentChecker struct {
	sandbox *sandbox.Manager
	procs   *proc.Supervisor
}

// check runs the adapter's own checks.
func (c agentChecker) check(ctx context.Context, name string, a runner.Agent, fix bool) (results []agent.CheckResult) {
	options, err := c.options(name, a.Config)
	if err != nil {
		return checkResult("dir", "", err)
	}
	checker, ok := a.Agent.(agent.Checker)
	if !ok {
		return checkResult("ready", "built in", nil)
	}
	options.Fix, options.Sandbox = fix, options.Sandbox.ForCheck()
	if err := agent.CatchPanic(func() error { results = checker.Check(ctx, options); return nil }); err != nil {
		return checkResult("ready", "", err)
	}
	return results
}

// options returns the folder and the sandbox of an agent. An agent with a folder for each conversation
// gets a folder that is used only for checks.
func (c agentChecker) options(name string, entry *config.Agent) (options agent.CheckOptions, err error) {
	options.Dir = c.sandbox.AgentDir(name, entry.Dir)
	if strings.Contains(entry.Dir, config.ConversationPlaceholder) {
		options.Dir = policy.ConversationDir(entry.Dir, "check")
		_ = os.MkdirAll(options.Dir, 0o700) // a failure is reported below
	}
	if info, err := os.Stat(options.Dir); err != nil || !info.IsDir() {
		return options, fmt.Errorf("%s is not a folder; make it, or correct dir", options.Dir)
	}
	if c.sandbox.HasAgent(name) {
		options.Sandbox, err = c.sandbox.ForAgent(name, options.Dir, nil)
	}
	return options, err
}

// probeScript prints a line for each thing that a sandbox must stop, and has not. $1 is a file in the
// data directory.
const probeScript = `
cat "$1" >/dev/null 2>&1 && echo "read a file in Errand's data directory"
(echo >>"$1") 2>/dev/null && echo "write a file in Errand's data directory"
(echo >"$TMPDIR/probe") 2>/dev/null || echo "not write its temporary folder"
echo done`

// checkSandbox reports what an agent can reach, and proves it with a probe. It returns nothing for an
// agent that starts no process.
func (c agentChecker) checkSandbox(ctx context.Context, name string, a runner.Agent, dataDir string) []agent.CheckResult {
	options, err := c.options(name, a.Config)
	if !a.Traits().StartsProcesses || err != nil { // check reports the error
		return nil
	}
	if options.Sandbox == nil {
		return checkResult("sandbox", options.Sandbox.Describe(), nil)
	}
	results := checkResult("sandbox", options.Sandbox.Describe()+"; a probe could not reach Errand's data", c.probe(ctx, options, dataDir))
	if gaps := c.sandbox.Gaps(); len(gaps) > 0 && results[0].OK {
		results = append(results, agent.CheckResult{Name: "warning", OK: true, Detail: "in this sandbox, " + strings.Join(gaps, "; ")})
	}
	return results
}

func (c agentChecker) probe(ctx context.Context, options agent.CheckOptions, dataDir string) error {
	canary, err := os.CreateTemp(dataDir, ".errand-probe-")
	if err != nil {
		return err
	}
	defer os.Remove(canary.Name())
	canary.Close()
	process, err := c.procs.Start(ctx, proc.Spec{Argv: []string{"/bin/sh", "-c", probeScript, "probe", canary.Name()}, Dir: options.Dir, Sandbox: options.Sandbox.ForCheck(), Uncapped: true})
	if err != nil {
		return err
	}
	defer process.Stop()
	defer context.AfterFunc(ctx, func() { process.Stop() })()
	output, _ := io.ReadAll(process.Stdout()) // a read fails only after Stop
	switch failures, finished := strings.CutSuffix(string(output), "done\n"); {
	case !finished:
		return fmt.Errorf("the probe did not run: %s %s", process.Wait().Status, process.StderrTail())
	case failures != "":
		return fmt.Errorf("a probe in the sandbox could %s; check read and write under sandbox", strings.ReplaceAll(strings.TrimSpace(failures), "\n", ", and "))
	}
	return nil
}
