// Package git runs the git program, which must be version 2.32 or later.
//
// A Repo is a bare repository that only Errand writes, so git may run in it unconfined. A WorkTree is a folder that
// an agent writes, so git runs in it only inside a sandbox.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"

	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

// EmptyTree is the id of the tree with no files, which every repository has.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// maxOutput limits the output that is read into memory, in bytes.
const maxOutput = 64 << 20

var objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsID reports whether text is the full id of an object.
func IsID(text string) bool { return objectID.MatchString(text) }

// A command is one run of git, or of a script that calls it.
type command struct {
	argv    []string
	dir     string
	env     map[string]string
	input   string
	sandbox *sandbox.Policy
	// hasUserConfig lets git read the user's own config, which has their credentials.
	hasUserConfig bool
}

// An Error means that git has failed.
type Error struct {
	Code   int
	Stderr string
}

func (e *Error) Error() string { return e.Stderr }

// hasCode reports whether err is an exit with the given code.
func hasCode(err error, code int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == code
}

// errEnough is returned by a reader of the output that needs no more of it.
var errEnough = errors.New("the rest of the output is not needed")

// run runs the command, and passes its output to read. It returns the end of the standard error too.
func (c command) run(ctx context.Context, procs *proc.Supervisor, read func(io.Reader) error) (stderr string, err error) {
	env := map[string]string{"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
	if !c.hasUserConfig {
		env["GIT_CONFIG_GLOBAL"], env["GIT_CONFIG_NOSYSTEM"] = os.DevNull, "1"
	}
	maps.Copy(env, c.env)
	process, err := procs.Start(ctx, proc.Spec{Argv: c.argv, Dir: c.dir, Env: env, Input: &c.input, Sandbox: c.sandbox, Uncapped: true})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { process.Stop() })()

	if err = read(process.Stdout()); err != nil {
		process.Stop()
	}
	exit := process.Wait()
	stderr = strings.TrimSpace(process.StderrTail())
	switch {
	case ctx.Err() != nil:
		return stderr, context.Cause(ctx)
	case errors.Is(err, errEnough):
		return stderr, nil
	case err == nil && (exit.Code != 0 || exit.Stopped):
		return stderr, &Error{exit.Code, cmp.Or(stderr, "git: "+exit.Status)}
	}
	return stderr, err
}

// output runs the command, and returns its output without the last line break.
func (c command) output(ctx context.Context, procs *proc.Supervisor) (string, error) {
	var out bytes.Buffer
	_, err := c.run(ctx, procs, func(from io.Reader) error { return copyUpTo(&out, from, maxOutput) })
	return strings.TrimSuffix(out.String(), "\n"), err
}

// ErrTooLarge means that git's output is over a limit.
var ErrTooLarge = errors.New("it is over the limit")

func copyUpTo(to io.Writer, from io.Reader, limit int64) error {
	n, err := io.Copy(to, io.LimitReader(from, limit+1))
	if n > limit {
		return fmt.Errorf("%w of %d MiB", ErrTooLarge, limit>>20)
	}
	return err
}

// splitNUL splits the output of a command that was given -z.
func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// configValue quotes text for a config file.
func configValue(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ", "\r", " ", "\x00", "").Replace(text) + `"`
}
