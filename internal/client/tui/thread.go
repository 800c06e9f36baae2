package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/link"
	"errand/internal/client/tui/transcript"
	"errand/internal/core/trace"
)

// A runView is a transcript that follows its runs and shows their events live.
type thread struct {
	*session
	*transcript.Transcript
	// ctx is cancelled by close, which stops the view's background requests.
	ctx   context.Context
	close context.CancelFunc

	// active holds the turns that are being followed. interrupted holds the turns whose runs are interrupted.
	live, stuck []*transcript.Turn
	// stopping holds the ids of the runs that the user has asked to stop.
	stopping map[string]bool
}

func newThread(s *session) *thread {
	t := &thread{session: s, Transcript: transcript.New(), stopping: map[string]bool{}}
	t.ctx, t.close = context.WithCancel(s.ctx)
	return t
}

// follow shows a turn's events until its run has ended or is interrupted.
func (t *thread) follow(turn *transcript.Turn) {
	at, _ := slices.BinarySearchFunc(t.live, turn, func(a, b *transcript.Turn) int { return a.Run.Created.Compare(b.Run.Created) })
	t.live = slices.Insert(t.live, at, turn)
	id, after, isFlow := turn.Run.ID, turn.After, turn.Run.Flow != ""
	t.start(func() tea.Msg {
		run, err := t.link.Follow(t.ctx, id, after, func(e trace.Event) {
			t.post(t.ctx, func() { turn.Take(e) })
			if isFlow && e.Type == trace.QuestionAsked { // The user may need the steps' outputs to answer.
				t.fetchOutputs(turn, id)
			}
		})
		if isFlow && err == nil {
			t.fetchOutputs(turn, id)
		}
		t.post(t.ctx, func() { t.settle(turn, run, err, after) })
		return nil
	})
}

// fetchOutputs loads the outputs of a flow's steps. It runs concurrently with Update. Errors are ignored,
// because the steps are still shown without their outputs.
func (t *thread) fetchOutputs(turn *transcript.Turn, id string) {
	steps, _ := link.Do(t.ctx, t.link, func(api *client.Client) ([]client.Step, error) { return client.Collect(api.Steps(t.ctx, id)) })
	t.post(t.ctx, func() { turn.ShowOutputs(steps) })
}

func (t *thread) settle(turn *transcript.Turn, run client.Run, err error, followedFrom int64) {
	t.live = slices.DeleteFunc(t.live, func(u *transcript.Turn) bool { return u == turn })
	switch {
	case err != nil:
		turn.Note("failed", "Cannot follow run "+turn.Run.ID+": "+err.Error())
	case turn.After > followedFrom:
		turn.Settle(run)
	}
	if run.Status == "interrupted" {
		t.stuck = append(t.stuck, turn)
	}
}

// followInterrupted follows the interrupted runs again, because a command may have resolved one of them.
func (t *thread) revive() {
	for _, turn := range t.stuck {
		t.follow(turn)
	}
	t.stuck = nil
}

// stop cancels a turn's run. A second call also skips the run's finally steps.
func (t *thread) stop(turn *transcript.Turn) {
	id, force := turn.Run.ID, t.stopping[turn.Run.ID]
	t.stopping[id] = true
	ctx := t.session.ctx
	attempt(ctx, t.session, func(api *client.Client) (client.Run, error) {
		return api.Cancel(ctx, id, client.CancelRequest{Force: force})
	}, func(_ client.Run, err error) {
		if err != nil && !isConflict(err) { // A conflict means that the run has just ended.
			t.complain(err)
		}
	})
}

// current returns the turn that the status line shows, or nil. That is the oldest active agent turn, or else
// the oldest active flow.
func (t *thread) current() *transcript.Turn {
	if len(t.live) == 0 {
		return nil
	}
	return t.live[max(0, slices.IndexFunc(t.live, func(u *transcript.Turn) bool { return u.Run.Flow == "" }))]
}

// question returns the next question to answer, or nil.
func (t *thread) question() *transcript.Question {
	for _, turn := range t.live {
		if len(turn.Questions) > 0 {
			return turn.Questions[0]
		}
	}
	return nil
}

// watchRun returns a view of one run, starting from its first event.
func watch(s *session, id string) *thread {
	t := newThread(s)
	request(t.ctx, s, func(api *client.Client) (client.Run, error) { return api.Run(t.ctx, id) }, func(run client.Run) {
		turn := t.Append(transcript.Prompt(run))
		turn.Run = run
		turn.Attach(run.Files)
		t.follow(turn)
	})
	return t
}
