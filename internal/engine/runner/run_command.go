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
	"errand/internal/core/trace"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/text/decode"
)

const (
	// commandTimeout applies to a run step that sets no timeout.
	commandTimeout = time.Hour
	// maxStderr is how much of the end of a command's standard error is kept, in bytes.
	maxStderr = 64 << 10
)

// commandSpec returns how to start the program of a run step.
func (a *attempt) commandSpec() (spec proc.Spec, err error) {
	command := a.task.Command
	spec = proc.Spec{Argv: command.Argv, Env: command.Env, Input: &command.Stdin, Job: keeperJob(a.job.id, a.task.Attempt, 1), Uncapped: true}
	spec.Env = trace.AddParent(spec.Env, a.traceParent())
	if spec.Argv == nil {
		spec.Argv = shellCommand(command.Script)
	}
	if spec.Dir, err = a.workDir(a.deps.Workspace); err != nil {
		return spec, err
	}
	// PATH may lead into an agent's folder. Start reports a program that is missing.
	program, _ := proc.Find(spec.Argv[0], spec.Dir, spec.Env)
	spec.Sandbox, err = a.deps.Sandbox.ForStep(spec.Dir, cmp.Or(program, spec.Argv[0]), a.task.Sandbox)
	spec.Sandbox = a.withCheckoutReads(spec.Sandbox, spec.Dir)
	files, filesErr := a.stepFiles()
	for _, file := range files {
		spec.Sandbox = spec.Sandbox.WithAttachments(file.Path)
	}
	return spec, cmp.Or(err, filesErr)
}

// runCommand runs the program of a run step, or attaches to it, and waits for it to exit.
func (a *attempt) runCommand(ctx context.Context) run.Input {
	if err := a.beginPrivateDir(ctx); err != nil {
		return a.failure(err)
	} else if a.isForFork() {
		return a.failure(errForkCommand)
	}
	stderr := proc.NewTail(maxStderr, a.deps.Redactor)
	liveStdout, flushStdout := a.newLiveOutput("stdout")
	liveStderr, flushStderr := a.newLiveOutput("stderr")
	lost := run.Recover{Attempt: a.task.Attempt, Ended: true}

	spec, err := a.commandSpec()
	spec.Stderr = io.MultiWriter(stderr, liveStderr)
	var process *proc.Process
	if a.task.Kept { // an error does not matter then: the command may have removed its own folder
		if process = a.deps.Procs.Attach(spec.Job, spec.Stderr); process == nil {
			return lost
		}
	} else if err != nil {
		return a.failure(err)
	} else if process, err = a.deps.Procs.Start(ctx, spec); err != nil {
		return a.failure(err)
	}
	a.startTimeouts(commandTimeout)
	defer context.AfterFunc(ctx, func() { process.Stop() })()

	printed, _ := io.ReadAll(io.TeeReader(io.LimitReader(process.Stdout(), run.MaxOutput+1), liveStdout)) // neither can fail
	if len(printed) > run.MaxOutput {
		printed = nil
		a.stop(fmt.Errorf("the output is over the limit of %d MiB; write it to a file", run.MaxOutput>>20))
	}
	exit := process.Wait()
	flushStdout()
	flushStderr()
	a.noteSandbox(spec.Sandbox)
	if a.task.Kept && exit.Stopped && ctx.Err() == nil {
		return lost
	}
	return a.keepFiles(a.commandResult(ctx, printed, stderr, exit, spec.Sandbox), spec.Dir)
}

func (a *attempt) commandResult(ctx context.Context, printed []byte, stderr *proc.Tail, exit proc.Exit, policy *sandbox.Policy) run.Finish {
	stdout := a.mask(decode.Output(printed))
	if !utf8.Valid(printed) && strings.Contains(stdout, "\uFFFD") {
		a.note("the output is not UTF-8, so the bytes that do not fit read as U+FFFD")
	}
	if line, ended := strings.CutSuffix(stdout, "\n"); ended {
		stdout = strings.TrimSuffix(line, "\r")
	}
	errorText := a.mask(stderrText(stderr))

	output, mismatch := a.commandOutput(stdout)
	err := context.Cause(ctx)
	if err == nil && (exit.Code != 0 || exit.Stopped) {
		err = policy.Explain(errors.New(strings.TrimSuffix(exit.Status+": "+lastLines(cmp.Or(errorText, stdout)), ": ")))
	}
	finish := run.Finish{Attempt: a.task.Attempt}
	if err = cmp.Or(err, mismatch); err != nil {
		finish = a.failure(err)
	}
	finish.Output, finish.Stderr, finish.ExitCode = output, errorText, &exit.Code
	finish.CutOff = ctx.Err() != nil || exit.Code < 0 || exit.Stopped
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
