package acp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"errand/internal/agent"
)

// This file handles late output: what a session says with no turn running, for example when a background
// command has ended. The output is kept until the session's next turn, which is usually one that the host
// starts for it.

const (
	// latePrefix tells a handle of late output from the name of a job.
	latePrefix = "late/"
	// lateSilence ends late output, for an agent that does not report the end.
	lateSilence = 1500 * time.Millisecond
	// maxLateBytes limits the output that waits for its turn.
	maxLateBytes = 16 << 20
)

// A lateOutput is guarded by session.mu.
type lateOutput struct {
	handle, sessionID string
	began             time.Time
	backlog           [][]byte
	size              int
	// ended means that the agent has reported the end. cancelled means that it was told to stop.
	ended, cancelled bool
	// turn and silence are set once the output has a turn of its own.
	turn    *turn
	silence *time.Timer
}

// startsOutput reports whether a message shows that the agent is at work.
func startsOutput(m *incomingMessage) bool {
	switch u := &m.Params.Update; u.Type {
	case updateMessage, updateThought:
		var block contentBlock
		unmarshalUpdate(u.Content, &block)
		return strings.TrimSpace(block.Text) != "" && !strings.HasPrefix(block.Text, geminiModePrefix)
	case "tool_call":
		return true
	}
	return m.Method == "session/request_permission" || m.Method == "elicitation/create"
}

func endsOutput(m *incomingMessage) bool {
	return m.Params.Message.Type == "result" || m.Params.Message.State == "idle"
}

// keepLate keeps a message that has no turn, and reports whether it did. The caller holds s.mu.
func (s *session) keepLate(m *incomingMessage, line []byte) bool {
	starts := startsOutput(m)
	if s.late == nil {
		// The rest of a turn that was stopped is not late output.
		if !starts || s.host == nil || !s.listens && !s.working.Load() {
			return false
		}
		s.late = &lateOutput{handle: s.agent.latePrefix + rand.Text(), sessionID: m.Params.SessionID, began: time.Now()}
		go s.announce(s.host, s.late)
	}
	late := s.late
	if late.size += len(line); late.size > maxLateBytes {
		s.cancelLate()
	}
	if late.cancelled {
		return false
	}
	late.backlog, late.ended = append(late.backlog, bytes.Clone(line)), endsOutput(m) || late.ended && !starts
	return true
}

// announce asks the host for a turn. If there will be none, nobody can watch or answer the agent, so it is stopped.
func (s *session) announce(host agent.SessionHost, late *lateOutput) {
	if agent.CatchPanic(func() error { return host.LateOutput(late.handle) }) != nil {
		s.stopLate(late.handle)
	}
}

// StopLateOutput implements agent.LateStopper.
func (a *Agent) StopLateOutput(key, handle string) {
	a.mu.Lock()
	s := a.sessions[key]
	a.mu.Unlock()
	if s != nil {
		s.stopLate(handle)
	}
}

func (s *session) stopLate(handle string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.late != nil && s.late.handle == handle && s.late.turn == nil {
		s.cancelLate()
	}
}

// cancelLate stops the agent, and refuses its requests. Its words so far stay for the next turn. The caller holds s.mu.
func (s *session) cancelLate() {
	late, conn := s.late, s.peer.conn
	if late.cancelled {
		return
	}
	late.cancelled, late.ended = true, true
	_ = conn.send(cancelMessage(late.sessionID)) // as for conn.respond, an error is ignored
	late.backlog = slices.DeleteFunc(late.backlog, func(line []byte) bool {
		m := decodeMessage(line)
		if m.ID != nil {
			conn.dispatch(m, line)
		}
		return m.ID != nil
	})
}

// replayLate passes the kept output to the turn that has just been registered. The caller holds s.mu.
func (s *session) replayLate() {
	for _, line := range s.late.backlog {
		s.peer.conn.dispatch(decodeMessage(line), line)
	}
	s.late.backlog = nil
}

// followLate runs the turn that the host has started for late output. That turn is empty if an earlier turn has
// taken the output.
func (a *Agent) followLate(ctx context.Context, request agent.Turn, host agent.Host) error {
	if !strings.HasPrefix(request.Attach, a.latePrefix) {
		return agent.ErrTurnLost
	}
	s := a.acquireIdleSession(request.Key)
	if s == nil {
		return nil
	}
	defer a.releaseSession(s)
	s.mu.Lock()
	late := s.late
	s.mu.Unlock()
	if late == nil || late.handle != request.Attach {
		return nil
	}
	request.Job, s.baseline.SentAt = "", late.began.UnixMilli()
	return s.runTurn(ctx, request, host, func(t *turn) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.peer.register(s.id, t); err != nil {
			return err
		}
		late.turn, late.silence = t, time.AfterFunc(lateSilence, func() { s.endIfSilent(late) })
		if s.replayLate(); late.ended {
			s.endLate()
		}
		return nil
	})
}

// advanceLate is called after the turn of late output has got a message. The caller holds s.mu.
func (s *session) advanceLate(m *incomingMessage) {
	if endsOutput(m) {
		s.endLate()
	} else {
		s.late.silence.Reset(lateSilence)
	}
}

func (s *session) endIfSilent(late *lateOutput) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.late != late || s.running: // The agent will report the end.
	case late.turn.isWaiting():
		late.silence.Reset(lateSilence)
	default:
		s.endLate()
	}
}

// endLate ends the turn of late output, as the response to a prompt would. The caller holds s.mu.
func (s *session) endLate() {
	s.late.turn.end(response{Result: json.RawMessage(`{"stopReason": "end_turn"}`)})
	s.forgetLate()
}

// forgetLate lets the session begin new late output. The caller holds s.mu.
func (s *session) forgetLate() {
	if s.late.silence != nil {
		s.late.silence.Stop()
	}
	s.late = nil
	s.updateWorking()
}

// isWaiting reports whether the turn has a tool call or a request that has not ended.
func (t *turn) isWaiting() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, call := range t.tools {
		if !call.ended {
			return true
		}
	}
	return t.openPermits > 0
}
