package runner

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"errand/internal/core/trace"
)

// A replay is what an attempt had stored before a restart. Its keeper sends all output again, and the replay
// keeps that from reaching the trace, or a person, a second time. The zero value is for a new attempt.
type replay struct {
	// elapsed is how long the attempt has run, less the time that it waited for a person.
	elapsed time.Duration

	mu sync.Mutex
	// stored holds what has not been seen again yet: a number of bytes for a stream, and else a number of events.
	stored map[eventKey]int
	// questions holds the ids of earlier questions, by their requests.
	questions map[string]string
}

type eventKey struct {
	kind                    trace.Type
	stream, id, text, input string
}

func keyOf(kind trace.Type, d trace.Detail) eventKey {
	if isStream(kind) {
		return eventKey{kind: kind, stream: d.Kind}
	}
	return eventKey{kind: kind, id: d.ID, text: d.Text, input: d.Input}
}

// isStream reports whether events of a type are pieces of one text, which may be cut anywhere.
func isStream(kind trace.Type) bool {
	return kind == trace.Text || kind == trace.Thought || kind == trace.Output
}

// loadReplay reads the attempt's trace. It retries until ctx is done.
func (a *attempt) loadReplay(ctx context.Context) {
	for a.readReplay() != nil {
		select {
		case <-time.After(storeRetryDelay):
		case <-ctx.Done():
			return
		}
	}
}

func (a *attempt) readReplay() error {
	r := &a.replay
	var asked []string
	var runningSince time.Time
	open := map[string]bool{}
	// brokenOff holds the questions that were open at a restart, until a tool call has returned with their answer.
	brokenOff := map[string]bool{}
	for e, err := range a.deps.Events.After(a.job.id, 0) {
		if err != nil {
			return err
		}
		switch {
		case e.Step != a.task.Path:
		case e.Type == trace.StepStarted:
			r.stored, r.elapsed, asked, runningSince = map[eventKey]int{}, 0, nil, e.At
			clear(open)
		case e.Type == trace.StepAttached:
			maps.Copy(brokenOff, open)
		case e.Type == trace.QuestionAsked:
			if len(open) == 0 {
				r.elapsed += e.At.Sub(runningSince)
			}
			asked, open[e.ID] = append(asked, e.ID), true
		case e.Type == trace.QuestionClosed:
			runningSince = e.At
			delete(open, e.ID)
		case e.Type == trace.Call: // the agent's calls to Errand's tools do not pass through its keeper
			maps.DeleteFunc(brokenOff, func(id string, _ bool) bool { return !open[id] })
		case isStream(e.Type):
			r.stored[keyOf(e.Type, e.Detail)] += len(e.Text)
		default:
			r.stored[keyOf(e.Type, e.Detail)]++
		}
	}
	if len(open) == 0 {
		r.elapsed += time.Since(runningSince)
	}
	return a.readQuestions(asked, brokenOff)
}

func (a *attempt) readQuestions(ids []string, brokenOff map[string]bool) error {
	a.replay.questions = map[string]string{}
	for _, id := range ids {
		q, err := a.deps.Runs.Question(id)
		if err != nil {
			return err
		}
		// An agent can make the same tool call again. An answer that it has had does not count for the new call.
		if q.Request != "" && (brokenOff[id] || !strings.HasPrefix(q.Request, toolRequestPrefix)) {
			a.replay.questions[q.Request] = id
		}
	}
	return nil
}

// unseen returns the part of an event that the trace does not have yet, and false if there is none.
func (r *replay) unseen(kind trace.Type, d trace.Detail) (trace.Detail, bool) {
	if r.stored == nil {
		return d, true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := keyOf(kind, d)
	switch left := r.stored[key]; {
	case left == 0:
		return d, true
	case !isStream(kind):
		r.stored[key]--
		return d, false
	default:
		skip := min(left, len(d.Text))
		r.stored[key] -= skip
		for skip < len(d.Text) && !utf8.RuneStart(d.Text[skip]) { // a new secret can have changed the masked text
			skip++
		}
		d.Text = d.Text[skip:]
		return d, d.Text != ""
	}
}

// takeQuestion returns the id of the question that a request had opened before the restart, or "".
func (r *replay) takeQuestion(request string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer delete(r.questions, request)
	return r.questions[request]
}
