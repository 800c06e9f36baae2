package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/text/printable"
)

// A follower watches a run until it has ended or is interrupted. It prints progress, asks the run's questions
// on the terminal, and cancels the run on Ctrl-C.
type follower struct {
	*invocation
	api *connection
	run client.Run
	// lastSeq is the sequence number of the last event that was shown.
	lastSeq int64
	// stopWhenWaiting makes follow return as soon as the run waits for a person.
	stopWhenWaiting bool
	// hideText keeps the agent's text off stdout, for a run whose result is something else.
	hideText bool

	stepStarts  map[string]time.Time // Keyed by step path.
	questions   []trace.Event        // The open questions. The first one is being asked.
	keyboard    *keyboard            // Nil without a terminal.
	output      commandOutput
	cancelCount int
	// streamed means that some of the agent's answer is already on stdout. needsNewline means that progress
	// was printed after that text.
	streamed, needsNewline bool
}

// follow watches the run and reconnects if the server restarts. On success, f.run holds the run's latest
// state.
func (f *follower) follow(ctx context.Context) error {
	f.stepStarts, f.output.tails = map[string]time.Time{}, map[string]*printable.Tail{}
	if !f.stopWhenWaiting {
		f.keyboard = openKeyboard()
	}
	for {
		err := f.streamEvents(ctx)
		if err == nil {
			f.run, err = f.api.Run(ctx, f.run.ID)
		}
		f.out.endLine()
		if err == nil && (f.run.Settled() || f.stopWhenWaiting) {
			return nil
		}
		if _, isProblem := errors.AsType[*client.Problem](err); isProblem {
			return err
		}
		if err != nil && ctx.Err() == nil {
			fmt.Fprintln(f.progress, "The server has gone away. Waiting for it to come back…")
		}
		if err != nil && !f.api.reconnect(ctx, f.interrupts) {
			return fmt.Errorf("run %s is unfinished, and goes on under `errand serve`", f.run.ID)
		}
	}
}

// streamEvents handles the run's events, typed lines and Ctrl-C until the event stream ends.
func (f *follower) streamEvents(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	type streamResult struct {
		trace.Event
		err error
	}
	results := make(chan streamResult)
	events := f.api.Follow(ctx, f.run.ID, f.lastSeq)
	go func() {
		defer close(results)
		for event, err := range events {
			select {
			case results <- streamResult{event, err}:
			case <-ctx.Done():
				return
			}
		}
	}()

	for {
		select {
		case next, more := <-results:
			if !more || next.err != nil {
				return errors.Join(next.err, ctx.Err())
			}
			if f.handleEvent(ctx, next.Event) && f.stopWhenWaiting && (next.Type == trace.StepEnded || next.Type == trace.QuestionAsked) && f.waitsForPerson(ctx) {
				return nil
			}
		case line, more := <-f.keyboard.line():
			f.handleLine(ctx, line, more)
		case <-f.output.due:
			f.showOutput()
		case <-f.interrupts:
			f.cancel(ctx)
		}
	}
}

// handleEvent shows an event. It returns false if the event was already shown.
func (f *follower) handleEvent(ctx context.Context, e trace.Event) bool {
	if e.Seq <= f.lastSeq {
		return false
	}
	f.lastSeq = e.Seq
	f.trackOutput(e)
	f.showEvent(ctx, e)
	return true
}

// waitsForPerson reports whether the run needs a person and this command may exit. It may not exit while an
// agent waits for a permission, because the agent would stop with the embedded server.
// The run's status can be ahead of the event stream, so the missing events are shown first.
func (f *follower) waitsForPerson(ctx context.Context) bool {
	if r, err := f.api.Run(ctx, f.run.ID); err != nil || r.Status != "waiting" {
		return false
	}
	for event, err := range f.api.Trace(ctx, f.run.ID) {
		if err != nil {
			return false
		}
		f.handleEvent(ctx, event)
	}
	return !slices.ContainsFunc(f.questions, func(q trace.Event) bool { return q.Kind == "permission" })
}

func (f *follower) cancel(ctx context.Context) {
	f.out.endLine()
	f.questions = nil // The questions expire when their steps are cancelled.
	if f.cancelCount++; f.cancelCount == 1 {
		fmt.Fprintln(f.progress, "\nCancelling. Press Ctrl-C again to leave out any finally steps.")
	} else {
		fmt.Fprintln(f.progress, "\nLeaving out the finally steps.")
	}
	// The request blocks until the run has ended, and the event stream shows that too. An error means that
	// the run had already ended.
	go f.api.Cancel(ctx, f.run.ID, client.CancelRequest{Force: f.cancelCount > 1}) //nolint:errcheck // see above
}

func (f *follower) showEvent(ctx context.Context, e trace.Event) {
	isTurn := f.run.Flow == ""
	switch e.Type {
	case trace.Text:
		if isTurn && !f.json && !f.hideText {
			if f.needsNewline {
				f.out.endLine()
			}
			f.streamed, f.needsNewline = true, false
			fmt.Fprint(f.out, e.Text)
		}
		return
	case trace.QuestionAsked:
		f.addQuestion(ctx, e)
		return
	case trace.QuestionClosed:
		if f.questionIndex(e.ID) >= 0 { // A question that was answered or cancelled here is already gone.
			f.printEvent(e)
			f.removeQuestion(ctx, e.ID)
		}
		return
	case trace.StepStarted:
		f.stepStarts[e.Step] = e.At
		if isTurn || e.Attempt == 0 {
			return
		}
	case trace.StepEnded:
		if isTurn {
			return
		}
	case trace.StepAttached:
		if isTurn { // The answer goes on in the same line.
			return
		}
	case trace.Output, trace.RunReceived, trace.RunStarted, trace.RunStopping, trace.RunEnded, trace.Thought, trace.Session, trace.TokensUsed, trace.Plan, trace.DeliveryEnded:
		return
	case trace.Checkout:
		return
	case trace.Diff:
		if isTurn || e.Kind != "" { // The result has it.
			return
		}
	case trace.ToolEnded:
		if e.Status != "failed" {
			return
		}
	}
	f.printEvent(e)
}

// printEvent writes a line of progress above the input prompt, if there is one.
func (f *follower) printEvent(e trace.Event) {
	line := describeEvent(e, f.stepStarts)
	if e.Step != "" && f.run.Flow != "" {
		line = e.Step + ": " + line
	}
	f.out.endLine()
	f.progress.eraseLine()
	f.needsNewline = true
	fmt.Fprintln(f.progress, eventSymbol(e), indent(line, "    "))
	if f.keyboard != nil && len(f.questions) > 0 {
		f.prompt()
	}
}

// report prints the run's result. It returns errReported if the run failed, was cancelled or is interrupted.
func (f *follower) report() error {
	r := f.run
	err := f.printResult(r, func() {
		if text := client.OutputText(r.Output); text != "" && !f.streamed {
			fmt.Fprintln(f.out, text)
		}
	})
	f.progress.endLine()
	if r.Changes != "" && !f.json {
		fmt.Fprintf(f.progress, "%s (errand diff %s)\n", r.Changes, r.ID)
	}
	switch r.Status {
	case "failed":
		fmt.Fprintf(f.progress, "errand: run %s failed: %s\n", r.ID, r.Error)
	case "cancelled":
		fmt.Fprintf(f.progress, "errand: run %s was cancelled\n", r.ID)
	case "interrupted":
		fmt.Fprintf(f.progress, "errand: run %[1]s is interrupted: %[2]s\nCheck what was done, then: errand resolve %[1]s --retry|--skip|--fail\n", r.ID, r.Error)
	default:
		return err
	}
	return errReported
}
