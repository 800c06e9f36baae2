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
	"errand/internal/text/redact"
)

const (
	// commandTimeout applies to a run step that sets no timeout.
	commandTimeout = time.Hour
	// maxStderr is how much of the end of a command's standard error is kept, in bytes.
	maxStderr = 64 << 10
)

// runCommand runs the program of a run step, and waits for it to exit.
func (a *attempt) command(ctx context.Context) run.Finish {
	spec := a.task.Command
	dir, err := a.dir(a.parts.Workspace)
	if err != nil {
		return a.failed(err)
	}
	argv := spec.Argv
	if argv == nil {
		argv = shell(spec.Script)
	}
	stderr := tail{mask: a.parts.Redactor.Stream()}
	process, err := a.parts.Procs.Start(ctx, proc.Spec{Argv: argv, Dir: dir, Env: spec.Env, Stderr: &stderr, Uncapped: true})
	if err != nil {
		return a.failed(err)
	}
	a.limit(commandTimeout)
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
	stdout := a.parts.Redactor.String(decode.Output(printed))
	if !utf8.Valid(printed) && strings.Contains(stdout, "\uFFFD") {
		a.note("the output is not UTF-8, so the bytes that do not fit read as U+FFFD")
	}
	if line, ended := strings.CutSuffix(stdout, "\n"); ended {
		stdout = strings.TrimSuffix(line, "\r")
	}
	errorText := a.parts.Redactor.String(stderr.String())

	output, mismatch := a.commandOutput(stdout)
	if err = context.Cause(ctx); err == nil && exit.Code != 0 {
		err = errors.New(strings.TrimSuffix(exit.Status+": "+lastLines(cmp.Or(errorText, stdout)), ": "))
	}
	finish := run.Finish{Attempt: a.task.Attempt}
	if err = cmp.Or(err, mismatch); err != nil {
		finish = a.failed(err)
	}
	finish.Output, finish.Stderr, finish.ExitCode = output, errorText, &exit.Code
	finish.CutOff = ctx.Err() != nil || exit.Code < 0
	return finish
}

// commandOutput parses and validates stdout if the step has a schema. Otherwise it returns stdout as a JSON
// string.
func (a *attempt) commandOutput(stdout string) ([]byte, error) {
	if a.task.Schema == nil {
		return jsonText(stdout), nil
	}
	data, err := flow.Decode([]byte(stdout))
	if err != nil {
		return jsonText(stdout), fmt.Errorf("the output is not JSON: %w", err)
	}
	if err := a.task.Schema.Check(data); err != nil {
		return jsonText(stdout), fmt.Errorf("the output does not fit the schema: %w", err)
	}
	return flow.Encode(data)
}

func shell(script string) []string {
	if runtime.GOOS == "windows" {
		if _, err := exec.LookPath("sh"); err != nil {
			return []string{"powershell", "-NoProfile", "-Command", script}
		}
	}
	return []string{"sh", "-c", script}
}

// lastLines returns the end of text, for an error message.
func lastLines(text string) string {
	const most = 600
	if text = strings.TrimSpace(text); len(text) <= most {
		return text
	}
	text = text[len(text)-most:]
	if _, rest, found := strings.Cut(text, "\n"); found {
		text = rest
	}
	return "…" + strings.ToValidUTF8(text, "")
}

// A tailBuffer keeps the last maxStderr bytes that are written to it. It masks secrets before it cuts the
// text, because half of a secret could not be recognised.
type tail struct {
	mask  *redact.Stream
	kept  []byte
	total int
}

func (t *tail) Write(p []byte) (int, error) {
	t.add(t.mask.Write(string(p)))
	return len(p), nil
}

func (t *tail) add(text string) {
	t.total += len(text)
	t.kept = append(t.kept, text...)
	if len(t.kept) > 2*maxStderr {
		t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-maxStderr:])]
	}
}

// String flushes the buffer, and returns the text with a note on how much was dropped.
func (t *tail) String() string {
	t.add(t.mask.Flush())
	kept := t.kept[max(0, len(t.kept)-maxStderr):]
	text := strings.TrimSuffix(decode.Output(kept), "\n")
	if dropped := t.total - len(kept); dropped > 0 {
		return fmt.Sprintf("[%d earlier bytes]\n%s", dropped, text)
	}
	return text
}
