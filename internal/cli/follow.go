package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// A follower watches a run until it has ended or is interrupted. It prints progress, asks the run's questions
// on the terminal, and cancels the run on Ctrl-C.
type follower struct {
	*invocation
	api *connection
	run client.Run
	// lastSeq is the sequence number of the last event that was shown.
	after int64
	// stopWhenWaiting makes follow return as soon as the run waits for a person.
	detach bool
	// hideText keeps the agent's text off stdout, for a run whose result is something else.
	hideText bool

	began    map[string]time.Time // Keyed by step path.
	open     []trace.Event        // The open questions. The first one is being asked.
	keyboard *keyboard            // Nil without a terminal.
	cancels  int
	// streamed means that some of the agent's answer is already on stdout. needsNewline means that progress
	// was printed after that text.
	streamed, paused bool
}

// follow watches the run and reconnects if the server restarts. On success, f.run holds the run's latest
// state.
func (f *follower) follow(ctx context.Context) error {
	f.began = map[string]time.Time{}
	if !f.detach {
		f.keyboard = openKeyboard()
	}
	for {
		err := f.watch(ctx)
		if err == nil {
			f.run, err = f.api.Run(ctx, f.run.ID)
		}
		f.out.endLine()
		if err == nil && (f.run.Settled() || f.detach) {
			return nil
		}
		if _, refused := errors.AsType[*client.Problem](err); refused {
			return err
		}
		if err != nil && ctx.Err() == nil {
			fmt.Fprintln(f.progress, "The server has gone away. Waiting for it to come back…")
		}
		if err != nil && !f.api.rejoin(ctx, f.interrupts) {
			return fmt.Errorf("run %s is unfinished, and goes on under `errand serve`", f.run.ID)
		}
	}
}

// streamEvents handles the run's events, typed lines and Ctrl-C until the event stream ends.
func (f *follower) watch(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	type arrival struct {
		trace.Event
		err error
	}
	arrivals := make(chan arrival)
	go func(events func(func(trace.Event, error) bool)) {
		defer close(arrivals)
		for event, err := range events {
			select {
			case arrivals <- arrival{event, err}:
			case <-ctx.Done():
				return
			}
		}
	}(f.api.Follow(ctx, f.run.ID, f.after))

	for {
		select {
		case next, more := <-arrivals:
			if !more || next.err != nil {
				return errors.Join(next.err, ctx.Err())
			}
			if f.take(ctx, next.Event) && f.detach && (next.Type == trace.StepEnded || next.Type == trace.QuestionAsked) && f.waits(ctx) {
				return nil
			}
		case line, more := <-f.keyboard.line():
			f.typed(ctx, line, more)
		case <-f.interrupts:
			f.cancel(ctx)
		}
	}
}

// handleEvent shows an event. It returns false if the event was already shown.
func (f *follower) take(ctx context.Context, e trace.Event) bool {
	if e.Seq <= f.after {
		return false
	}
	f.after = e.Seq
	f.show(ctx, e)
	return true
}

// waitsForPerson reports whether the run needs a person and this command may exit. It may not exit while an
// agent waits for a permission, because the agent would stop with the embedded server.
// The run's status can be ahead of the event stream, so the missing events are shown first.
func (f *follower) waits(ctx context.Context) bool {
	if r, err := f.api.Run(ctx, f.run.ID); err != nil || r.Status != "waiting" {
		return false
	}
	for event, err := range f.api.Trace(ctx, f.run.ID) {
		if err != nil {
			return false
		}
		f.take(ctx, event)
	}
	return !slices.ContainsFunc(f.open, func(q trace.Event) bool { return q.Kind == "permission" })
}

func (f *follower) cancel(ctx context.Context) {
	f.out.endLine()
	f.open = nil // The questions expire when their steps are cancelled.
	if f.cancels++; f.cancels == 1 {
		fmt.Fprintln(f.progress, "\nCancelling. Press Ctrl-C again to leave out any finally steps.")
	} else {
		fmt.Fprintln(f.progress, "\nLeaving out the finally steps.")
	}
	// The request blocks until the run has ended, and the event stream shows that too. An error means that
	// the run had already ended.
	go f.api.Cancel(ctx, f.run.ID, client.CancelRequest{Force: f.cancels > 1}) //nolint:errcheck // see above
}

func (f *follower) show(ctx context.Context, e trace.Event) {
	isTurn := f.run.Flow == ""
	switch e.Type {
	case trace.Text:
		if isTurn && !f.json && !f.hideText {
			if f.paused {
				f.out.endLine()
			}
			f.streamed, f.paused = true, false
			fmt.Fprint(f.out, e.Text)
		}
		return
	case trace.QuestionAsked:
		f.asked(ctx, e)
		return
	case trace.QuestionClosed:
		if f.placeOf(e.ID) >= 0 { // A question that was answered or cancelled here is already gone.
			f.print(e)
			f.forget(ctx, e.ID)
		}
		return
	case trace.StepStarted:
		f.began[e.Step] = e.At
		if isTurn || e.Attempt == 0 {
			return
		}
	case trace.StepEnded:
		if isTurn {
			return
		}
	case trace.RunReceived, trace.RunStarted, trace.RunStopping, trace.RunEnded, trace.Thought, trace.Session, trace.TokensUsed, trace.Plan, trace.DeliveryEnded:
		return
	case trace.ToolEnded:
		if e.Status != "failed" {
			return
		}
	}
	f.print(e)
}

// printEvent writes a line of progress above the input prompt, if there is one.
func (f *follower) print(e trace.Event) {
	line := describe(e, f.began)
	if e.Step != "" && f.run.Flow != "" {
		line = e.Step + ": " + line
	}
	f.out.endLine()
	f.progress.dropLine()
	f.paused = true
	fmt.Fprintln(f.progress, mark(e), indent(line, "    "))
	if f.keyboard != nil && len(f.open) > 0 {
		f.prompt()
	}
}

// report prints the run's result. It returns errReported if the run failed, was cancelled or is interrupted.
func (f *follower) report() error {
	r := f.run
	err := f.result(r, func() {
		if text := client.OutputText(r.Output); text != "" && !f.streamed {
			fmt.Fprintln(f.out, text)
		}
	})
	f.progress.endLine()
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
