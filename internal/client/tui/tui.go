// Package tui is the terminal UI of `errand chat`. It shows conversations, questions and runs, and uses only
// the API.
//
// One Bubble Tea model routes the keys and arranges the components on the screen. A runView shows a
// conversation or a watched run, the composer edits the draft, the questionPrompt asks the current question,
// and a picker shows a list. The components make requests through a session, which returns the results as
// callbacks.
package tui

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
)

// Options select the server, the conversation and the terminal.
type Options struct {
	Conn         *reconnect.Conn
	Conversation string
	// Dir is the base of attachments' relative paths. The default is the working directory.
	Dir string

	Input  *os.File
	Output io.Writer
	Env    []string
}

// A Result describes the state of the UI when it exited.
type Result struct {
	// Conversation is the name of the last conversation shown. It is empty if that conversation has no runs.
	Conversation string
	Unfinished   []client.Run
	// Unsent holds the messages that the server had not accepted yet.
	Unsent []string
}

// Run shows the UI until the user quits or ctx is done. It always restores the terminal's modes. A panic is
// printed and returned as an error.
func Run(ctx context.Context, options Options) (Result, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := newModel(ctx, options)
	_, err := newProgram(ctx, m, options).Run()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		err = nil
	}
	return m.conversation.result(), err
}

func newProgram(ctx context.Context, m tea.Model, options Options) *tea.Program {
	return tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler(),
		tea.WithInput(&utf8Reader{File: options.Input}), tea.WithOutput(options.Output), tea.WithEnvironment(options.Env),
		// Automatic detection would run tmux with our environment, which may hold a token.
		tea.WithColorProfile(colorprofile.Env(options.Env)))
}

// NewConversationName returns a name for a new conversation, from the current time and a random suffix.
func NewConversationName() string {
	return strings.ToLower(time.Now().Format("Jan2-1504-") + rand.Text()[:4])
}

// A utf8Reader reads terminal input and never ends a read in the middle of a character. Bubble Tea drops a
// character whose last bytes arrive 50 ms late, which can happen in a long paste over SSH.
type utf8Reader struct {
	*os.File
	partial []byte
}

func (r *utf8Reader) Read(p []byte) (int, error) {
	n := copy(p, r.partial)
	more, err := r.File.Read(p[n:])
	n += more
	complete := n
	for start := n - 1; start >= 0 && start > n-utf8.UTFMax; start-- {
		if utf8.RuneStart(p[start]) {
			if !utf8.FullRune(p[start:n]) {
				complete = start
			}
			break
		}
	}
	r.partial = append(r.partial[:0], p[complete:n]...)
	return complete, err
}
