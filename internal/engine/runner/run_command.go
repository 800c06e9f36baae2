package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/host/proc"
	"errand/internal/text/decode"
)

const (
	// commandTimeout applies to a run step that sets no timeout.
	commandTimeout = time.Hour
	// maxStderr is how much of the end of a command's standard error is kept, in bytes.
	maxStderr = 64 << 10
)

// runCommand runs the program of a run step, and waits for it to exit.
func (a *attempt) runCommand(ctx context.Context) run.Finish {
	spec := a.task.Command
	dir, err := a.workDir(a.deps.Workspace)
	if err != nil {
		return a.failure(err)
	}
	argv := spec.Argv
	if argv == nil {
		argv = shellCommand(spec.Script)
	}
	// PATH may lead into an agent's folder. Start reports a program that is missing.
	program, _ := proc.Find(argv[0], dir, spec.Env)
	policy, err := a.deps.Sandbox.ForStep(dir, cmp.Or(program, argv[0]), a.task.Sandbox)
	if err != nil {
		return a.failure(err)
	}
	stderr := proc.NewTail(maxStderr, a.deps.Redactor)
	process, err := a.deps.Procs.Start(ctx, proc.Spec{Argv: argv, Dir: dir, Env: spec.Env, Sandbox: policy, Stderr: stderr, Uncapped: true})
	if err != nil {
		return a.failure(err)
	}
	a.startTimeouts(commandTimeout)
	defer context.AfterFunc(ctx, func() { process.Stop() })()
	go func() {
		_, _ = io.WriteString(process.Stdin(), spec.Stdin) // a command may exit without reading all its input
		process.Stdin().Close()
	}()

	printed, _ := io.ReadAll(io.LimitReader(process.Stdout(), run.MaxOutput+1)) // a read fails only after Stop
	if len(printed) > run.MaxOutput {
		printed = nil
		a.stop(fmt.Errorf("the output is over the limit of %d MiB; write it to a file", run.MaxOutput>>20))
	}
	exit := process.Wait()
	a.noteSandbox(policy)
	stdout := a.deps.Redactor.String(decode.Output(printed))
	if !utf8.Valid(printed) && strings.Contains(stdout, "\uFFFD") {
		a.note("the output is not UTF-8, so the bytes that do not fit read as U+FFFD")
	}
	if line, ended := strings.CutSuffix(stdout, "\n"); ended {
		stdout = strings.TrimSuffix(line, "\r")
	}
	errorText := a.deps.Redactor.String(stderrText(stderr))

	output, mismatch := a.commandOutput(stdout)
	if err = context.Cause(ctx); err == nil && exit.Code != 0 {
		err = policy.Explain(errors.New(strings.TrimSuffix(exit.Status+": "+lastLines(cmp.Or(errorText, stdout)), ": ")))
	}
	finish := run.Finish{Attempt: a.task.Attempt}
	if err = cmp.Or(err, mismatch); err != nil {
		finish = a.failure(err)
	}
	finish.Output, finish.Stderr, finish.ExitCode = output, errorText, &exit.Code
	finish.CutOff = ctx.Err() != nil || exit.Code < 0
	return finish
}

// commandOutput returns stdout as validated JSON if the step has a schema, and otherwise as a JSON string.
func (a *attempt) commandOutput(stdout string) ([]byte, error) {
	if a.task.Schema == nil {
		return jsonString(stdout), nil
	}
	data, err := flow.Decode([]byte(stdout))
	if err != nil {
		return jsonString(stdout), fmt.Errorf("the output is not JSON: %w", err)
	}
	if err := a.task.Schema.Check(data); err != nil {
		return jsonString(stdout), fmt.Errorf("the output does not fit the schema: %w", err)
	}
	return flow.Encode(data)
}

func shellCommand(script string) []string {
	if runtime.GOOS == "windows" {
		if _, err := exec.LookPath("sh"); err != nil {
			return []string{"powershell", "-NoProfile", "-Command", script}
		}
	}
	return []string{"sh", "-c", script}
}

// lastLines returns the end of text, for an error message.
func lastLines(text string) string {
	const maxLen = 600
	if text = strings.TrimSpace(text); len(text) <= maxLen {
		return text
	}
	text = text[len(text)-maxLen:]
	if _, rest, found := strings.Cut(text, "\n"); found {
		text = rest
	}
	return "…" + strings.ToValidUTF8(text, "")
}

// stderrText returns the end of a command's standard error, with a note on how much was dropped.
func stderrText(tail *proc.Tail) string {
	kept, dropped := tail.Text()
	text := strings.TrimSuffix(decode.Output([]byte(kept)), "\n")
	if dropped > 0 {
		return fmt.Sprintf("[%d earlier bytes]\n%s", dropped, text)
	}
	return text
}
