package tui

import (
	"context"
	"errors"
	"net/http"
	"slices"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
	"errand/internal/client/tui/transcript"
	"errand/internal/core/trace"
)

// A runView is a transcript that follows its runs and shows their events live.
type runView struct {
	*session
	*transcript.Transcript
	// ctx is cancelled by close, which stops the view's background requests.
	ctx   context.Context
	close context.CancelFunc

	// active holds the turns that are being followed. interrupted holds the turns whose runs are interrupted.
	active, interrupted []*transcript.Turn
	// stopping holds the ids of the runs that the user has asked to stop.
	stopping map[string]bool
}

func newRunView(s *session) *runView {
	v := &runView{session: s, Transcript: transcript.New(), stopping: map[string]bool{}}
	v.ctx, v.close = context.WithCancel(s.ctx)
	return v
}

// follow shows a turn's events until its run has ended or is interrupted.
func (v *runView) follow(turn *transcript.Turn) {
	at, _ := slices.BinarySearchFunc(v.active, turn, func(a, b *transcript.Turn) int { return a.Run.Created.Compare(b.Run.Created) })
	v.active = slices.Insert(v.active, at, turn)
	id, after, isFlow := turn.Run.ID, turn.LastSeq, turn.Run.Flow != ""
	v.start(func() tea.Msg {
		run, err := v.conn.Follow(v.ctx, id, after, func(e trace.Event) {
			v.post(v.ctx, func() { turn.Apply(e) })
			if isFlow && e.Type == trace.QuestionAsked { // The user may need the steps' outputs to answer.
				v.fetchOutputs(turn, id)
			}
		})
		if isFlow && err == nil {
			v.fetchOutputs(turn, id)
		}
		v.post(v.ctx, func() { v.finishTurn(turn, run, err, after) })
		return nil
	})
}

// fetchOutputs loads the outputs of a flow's steps. It runs concurrently with Update. Errors are ignored,
// because the steps are still shown without their outputs.
func (v *runView) fetchOutputs(turn *transcript.Turn, id string) {
	steps, _ := reconnect.Do(v.ctx, v.conn, func(api *client.Client) ([]client.Step, error) { return client.Collect(api.Steps(v.ctx, id)) })
	v.post(v.ctx, func() { turn.ShowOutputs(steps) })
}

func (v *runView) finishTurn(turn *transcript.Turn, run client.Run, err error, followedFrom int64) {
	v.active = slices.DeleteFunc(v.active, func(other *transcript.Turn) bool { return other == turn })
	switch {
	case err != nil:
		turn.AddNote("failed", "Cannot follow run "+turn.Run.ID+": "+err.Error())
	case turn.LastSeq > followedFrom:
		turn.Finish(run)
	}
	if run.Status == "interrupted" {
		v.interrupted = append(v.interrupted, turn)
	}
}

// followInterrupted follows the interrupted runs again, because a command may have resolved one of them.
func (v *runView) followInterrupted() {
	for _, turn := range v.interrupted {
		v.follow(turn)
	}
	v.interrupted = nil
}

// stop cancels a turn's run. A second call also skips the run's finally steps.
func (v *runView) stop(turn *transcript.Turn) {
	id, force := turn.Run.ID, v.stopping[turn.Run.ID]
	v.stopping[id] = true
	ctx := v.session.ctx
	requestWithError(ctx, v.session, func(api *client.Client) (client.Run, error) {
		return api.Cancel(ctx, id, client.CancelRequest{Force: force})
	}, func(_ client.Run, err error) {
		problem, isProblem := errors.AsType[*client.Problem](err)
		if hasEnded := isProblem && problem.Status == http.StatusConflict; err != nil && !hasEnded {
			v.showError(err)
		}
	})
}

// current returns the turn that the status line shows, or nil.
func (v *runView) current() *transcript.Turn { return firstTurn(v.active) }

// firstTurn returns the first agent turn, or else the first flow, or nil.
func firstTurn(turns []*transcript.Turn) *transcript.Turn {
	if len(turns) == 0 {
		return nil
	}
	return turns[max(0, slices.IndexFunc(turns, func(other *transcript.Turn) bool { return other.Run.Flow == "" }))]
}

// question returns the next question to answer, or nil.
func (v *runView) question() *transcript.Question {
	for _, turn := range v.active {
		if len(turn.Questions) > 0 {
			return turn.Questions[0]
		}
	}
	return nil
}

// watchRun returns a view of one run, starting from its first event.
func watchRun(s *session, id string) *runView {
	v := newRunView(s)
	request(v.ctx, s, func(api *client.Client) (client.Run, error) { return api.Run(v.ctx, id) }, func(run client.Run) {
		turn := v.Append(transcript.Prompt(run))
		turn.Run = run
		turn.AddFiles(run.Files)
		v.follow(turn)
	})
	return v
}
