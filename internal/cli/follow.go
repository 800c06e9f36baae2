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

// A follower stays with a run until it has settled: it shows progress, puts questions to the person
// at the terminal, and turns Ctrl-C into a cancel.
type follower struct {
	*invocation
	api *connection
	run client.Run
	// after is the last event shown.
	after int64
	// detach stops following as soon as the run waits for a person.
	detach bool

	began    map[string]time.Time // by step
	open     []trace.Event        // the questions, the first of which is being asked
	keyboard *keyboard            // nil without a terminal
	cancels  int
	// streamed is the part of a turn's answer that is on stdout, and paused whether a tool came since.
	streamed, paused bool
}

// follow returns when f.run is the run as it has settled.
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

// watch handles the run's events for as long as one connection lasts.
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

// take shows an event, and reports false if it had been shown before.
func (f *follower) take(ctx context.Context, e trace.Event) bool {
	if e.Seq <= f.after {
		return false
	}
	f.after = e.Seq
	f.show(ctx, e)
	return true
}

// waits reports whether the run can get no further without a person, and has no agent waiting with
// it, which would not outlive this command. The status can be ahead of the stream, so it first
// shows the events that led there.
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
	f.open = nil // they expire with their steps
	if f.cancels++; f.cancels == 1 {
		fmt.Fprintln(f.progress, "\nCancelling. Press Ctrl-C again to leave out any finally steps.")
	} else {
		fmt.Fprintln(f.progress, "\nLeaving out the finally steps.")
	}
	// A cancel answers only when the run has ended, and the events show that. One that is refused
	// came too late.
	go f.api.Cancel(ctx, f.run.ID, client.CancelRequest{Force: f.cancels > 1}) //nolint:errcheck // see above
}

func (f *follower) show(ctx context.Context, e trace.Event) {
	isTurn := f.run.Flow == ""
	switch e.Type {
	case trace.Text:
		if isTurn && !f.json {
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
		if f.placeOf(e.ID) >= 0 { // else it was answered, or cancelled, from here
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

// print writes a line of progress, above the prompt if there is one.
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

// report prints the run's result, and fails unless the run succeeded.
func (f *follower) report() error {
	r := f.run
	err := f.result(r, func() {
		if text := plainText(r.Output); text != "" && !f.streamed {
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
