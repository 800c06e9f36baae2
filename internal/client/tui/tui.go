// Package tui is the terminal's face: conversations, questions and runs, through the API alone.
//
// One Bubble Tea model routes keys and stacks the screen. Its children each have one job: a thread
// holds a conversation or a watched run, the composer the draft, the asker the question in hand, and a
// picker any list. They reach the server through a session, which hands results back as callbacks.
package tui

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"errand/internal/client"
	"errand/internal/client/tui/link"
)

// Options say where to talk, and on which terminal.
type Options struct {
	Link         *link.Link
	Conversation string
	// Dir is where the relative paths of attachments begin, by default the working directory.
	Dir string

	Input  *os.File
	Output io.Writer
	Env    []string
}

// A Parting is how things stood at the end.
type Parting struct {
	// Conversation is the last one shown, if it has any messages.
	Conversation string
	Unfinished   []client.Run
	// Unsent has the messages that the server had yet to take.
	Unsent []string
}

// Run takes over the terminal until the person quits or ctx is done. It restores the terminal's modes
// however it ends, also after a panic, which it prints and returns as an error.
func Run(ctx context.Context, options Options) (Parting, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := newModel(ctx, options)
	_, err := newProgram(ctx, m, options).Run()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		err = nil
	}
	return m.talk.parting(), err
}

func newProgram(ctx context.Context, m tea.Model, options Options) *tea.Program {
	return tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler(),
		tea.WithInput(&wholeCharacters{File: options.Input}), tea.WithOutput(options.Output), tea.WithEnvironment(options.Env),
		tea.WithColorProfile(colorprofile.Env(options.Env))) // detecting it would give tmux the environment, with any token
}

// NewName returns one for a conversation that begins now.
func NewName() string {
	return strings.ToLower(time.Now().Format("Jan2-1504-") + rand.Text()[:4])
}

// An environment is a list of NAME=VALUE.
type environment []string

func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
