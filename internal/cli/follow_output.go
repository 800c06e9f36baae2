package cli

import (
	"fmt"
	"time"

	"errand/internal/core/trace"
	"errand/internal/text/printable"
)

// How often the latest line of a running command is shown. On a terminal it replaces the one before.
const (
	outputIntervalTerminal = 100 * time.Millisecond
	outputIntervalLog      = 2 * time.Second
)

// commandOutput follows what the running commands print, for a line of progress.
type commandOutput struct {
	tails map[string]*printable.Tail // Keyed by step path.
	// latest is the step that printed last, and shown is the line of progress that was written last.
	latest, shown string
	// due fires when the line should be written again. It is nil if nothing has changed.
	due <-chan time.Time
}

// trackOutput notes what a command has printed, and forgets it when the attempt is over.
func (f *follower) trackOutput(e trace.Event) {
	o := &f.output
	switch {
	case e.Type == trace.Output:
		if o.tails[e.Step] == nil {
			o.tails[e.Step] = &printable.Tail{Limit: 3}
		}
		o.tails[e.Step].Add(e.Text)
		o.latest = e.Step
	case endsAttempt(e):
		if delete(o.tails, e.Step); len(o.tails) == 0 {
			o.due = nil // The next command gets a whole interval, so a quick one prints no line.
		}
	}
	if o.due != nil || o.tails[o.latest] == nil {
		return
	}
	if o.due = time.After(outputIntervalLog); f.progress.isTerminal() {
		o.due = time.After(outputIntervalTerminal)
	}
}

// showOutput writes the latest line of the command that printed last, unless a person is typing an answer.
func (f *follower) showOutput() {
	o := &f.output
	o.due = nil
	tail := o.tails[o.latest]
	if tail == nil || tail.LastLine() == "" || f.keyboard != nil && len(f.questions) > 0 {
		return
	}
	line := "  " + o.latest + ": " + shorten(tail.LastLine(), 200)
	if f.progress.isTerminal() {
		f.progress.showStatus(line)
	} else if line != o.shown {
		fmt.Fprintln(f.progress, line)
	}
	o.shown = line
}

func endsAttempt(e trace.Event) bool {
	return e.Type == trace.StepEnded || e.Type == trace.StepRetrying || e.Type == trace.StepRecovered || e.Type == trace.StepInterrupted
}
