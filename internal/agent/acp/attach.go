package acp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"errand/internal/agent"
	"errand/internal/core/setting"
	"errand/internal/host/proc"
)

// This file takes over the processes and turns that an earlier Errand left with their keepers.

// A jobNote is what the keeper stores about one message to the agent. The next release reads it too.
type jobNote struct {
	Prompt *promptNote `json:"prompt,omitempty"`
	// Answered is the id of a permission request, as JSON.
	Answered  string `json:"answered,omitempty"`
	Allowed   bool   `json:"allowed,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
	// AnswerEnd, if set, is how many pieces of text belong to the answer of the cancelled turn.
	AnswerEnd *int `json:"answer_end,omitempty"`
}

// A promptNote is what the next Errand needs to follow a turn.
type promptNote struct {
	RequestID int64            `json:"request"`
	SessionID string           `json:"session"`
	StoredID  string           `json:"stored"`
	Info      initializeResult `json:"info"`
	Dedicated bool             `json:"dedicated,omitempty"`
	// Fingerprint is equal for two sessions with the same settings, sandbox, folder, tools and instructions.
	Fingerprint string        `json:"fingerprint"`
	Baseline    usageBaseline `json:"usage"`
	// OptionIDs and Replaced are the session's, and Mode is the one in which the turn began.
	OptionIDs setting.Values `json:"option_ids,omitzero"`
	Replaced  setting.Values `json:"replaced,omitzero"`
	Mode      string         `json:"mode,omitempty"`
}

// describePrompt returns the note for a prompt. The caller holds s.mu.
func (s *session) describePrompt(requestID int64) *promptNote {
	p := s.peer
	if s.fingerprint == "" {
		s.fingerprint = s.fingerprintWith(p.sandbox.FullKey())
	}
	return &promptNote{requestID, s.id, s.storedID, p.info, p.dedicated, s.fingerprint, s.baseline, s.optionIDs, s.controls.Replaced, s.startMode}
}

func (s *session) fingerprintWith(sandboxKey string) string {
	all, _ := json.Marshal([]any{s.peer.settings, sandboxKey, s.dir, s.servers, s.instructions}) // all of these can be encoded
	return fmt.Sprintf("%.16x", sha256.Sum256(all))
}

// attach follows a turn that an earlier Errand began.
func (a *Agent) attach(ctx context.Context, request agent.Turn, host agent.Host) error {
	k, s := a.takeKeptTurn(request)
	if k == nil {
		return agent.ErrTurnLost
	}
	defer a.releaseSession(s)
	if k.cancelled {
		s.peer.broken.Store(true) // the agent may still be writing to the session
		return agent.ErrTurnLost
	}
	s.loadControls(request.SessionHost)
	s.host, s.optionIDs, s.controls.Replaced = request.SessionHost, k.OptionIDs, k.Replaced
	s.startMode, s.modeRequired = cmp.Or(k.Mode, s.peer.requiredMode(request)), s.peer.requiredMode(request) != ""
	s.peer.addSession(s.id, s)
	return s.runTurn(ctx, request, host, func(t *turn) error {
		t.earlierAnswers, t.answerEnd = k.answers, k.answerEnd
		s.prompted.Store(t)
		return k.resume(t)
	})
}

// takeKeptTurn returns a turn that no call has returned before, and a busy session for it. It returns nil if
// no keeper has the turn.
func (a *Agent) takeKeptTurn(request agent.Turn) (*keptTurn, *session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return nil, nil
	}
	if process := a.procs.Attach(request.Attach, nil); process != nil && a.keptTurns[request.Attach] == nil {
		a.adopt(process, request)
	}
	k := a.keptTurns[request.Attach]
	if k == nil {
		return nil, nil
	}
	delete(a.keptTurns, request.Attach)

	p := k.replay.peer
	s := a.newSession(request, p)
	s.id, s.storedID, s.baseline = k.SessionID, k.StoredID, k.Baseline
	if s.fingerprint = s.fingerprintWith(request.Sandbox.FullKey()); s.fingerprint != k.Fingerprint {
		a.retire(p) // the config has changed, so later turns need a new process
	}
	if old := a.sessions[s.key]; old != nil && old.peer != p {
		a.removeSession(old)
	}
	a.sessions[s.key] = s
	return k, s
}

// adopt makes a peer of an inherited process, and counts an active turn for each of its jobs. The caller holds a.mu.
func (a *Agent) adopt(process *proc.Process, first agent.Turn) {
	for p := range a.peers {
		if p.process == process {
			return
		}
	}
	p := newPeer(&a.settings, a.procs, first.Dir, first.Sandbox.WithProgram(a.settings.Command), false)
	p.process, p.conn, p.activeTurns = process, newConn(process, p), 0
	p.conn.lastID = time.Now().UnixMicro() // above the id of any earlier request
	r := &replay{peer: p}
	for _, job := range process.InheritedJobs() {
		k := r.add(job)
		if k == nil {
			continue
		}
		p.info, p.dedicated = k.Info, k.Dedicated
		p.activeTurns++
		a.keptTurns[job.Name] = k
		a.peerGroup.Go(func() { a.dropIfUnwanted(job.Name, k) })
	}
	if p.activeTurns == 0 {
		a.retire(p)
	}
	a.peers[p] = struct{}{}
	a.peerGroup.Go(func() {
		p.serve(r.handle, func() error { return nil })
		close(p.done)
		a.removePeer(p)
	})
}

// dropIfUnwanted cancels a kept turn whose job is released before anybody attaches to it.
func (a *Agent) dropIfUnwanted(job string, k *keptTurn) {
	p := k.replay.peer
	select {
	case <-p.process.Released(job):
	case <-a.closing:
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.keptTurns[job] != k {
		return
	}
	delete(a.keptTurns, job)
	_ = p.conn.send(cancelMessage(k.SessionID)) // the process ends after its other turns in any case
	p.activeTurns--
	a.retire(p)
}
