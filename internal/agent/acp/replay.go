package acp

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// A replay sorts the output of an inherited process, which begins with its oldest turn. It gives each turn
// its own lines, and holds them back until somebody attaches to that turn.
type replay struct {
	peer *peer

	mu    sync.Mutex
	turns []*keptTurn // those that have not ended, oldest first
	// offset counts the bytes that were read. lastStart is the offset at which the newest turn began.
	offset, lastStart int64
}

// A keptTurn is a turn that an earlier Errand began.
type keptTurn struct {
	promptNote
	replay *replay
	start  int64
	// answers holds, by request id, whether a permission was given.
	answers   map[string]bool
	cancelled bool
	answerEnd *int

	// These are guarded by replay.mu.
	attached bool
	backlog  [][]byte
}

// add returns the turn of a job, or nil if it cannot be followed.
func (r *replay) add(job proc.Job) *keptTurn {
	k := &keptTurn{replay: r, start: job.Offset, answers: map[string]bool{}}
	for _, text := range job.Notes {
		var note jobNote
		_ = json.Unmarshal([]byte(text), &note) // an unknown note is skipped
		switch {
		case note.Prompt != nil:
			k.promptNote = *note.Prompt
		case note.Answered != "":
			k.answers[note.Answered] = note.Allowed
		case note.Cancelled:
			k.cancelled, k.answerEnd = true, note.AnswerEnd
		}
	}
	if k.SessionID == "" || job.Lost {
		r.peer.broken.Store(true) // it may still be working on that turn
		return nil
	}
	for _, earlier := range r.turns {
		// Only a turn that has confirmed its cancel is followed by another. So it can be replayed to its end.
		earlier.cancelled = earlier.cancelled && earlier.SessionID != k.SessionID
	}
	r.turns, r.lastStart = append(r.turns, k), k.start
	return k
}

func (r *replay) handle(line []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offset += int64(len(line))
	if len(r.turns) == 0 {
		r.peer.conn.handle(line)
		return
	}
	var m incomingMessage
	unmarshalUpdate(line, &m)
	i := slices.IndexFunc(r.turns, func(k *keptTurn) bool {
		return r.offset > k.start && (m.Method != "" && m.Params.SessionID == k.SessionID || m.Method == "" && parseID(m.ID) == k.RequestID)
	})
	if i < 0 {
		if r.offset > r.lastStart || m.Params.SessionID == "" { // any other line is from a turn that has ended
			r.peer.conn.handle(line)
		}
		return
	}
	k := r.turns[i]
	if m.Method == "" {
		r.turns = slices.Delete(r.turns, i, i+1)
	}
	if k.attached {
		r.peer.conn.handle(line)
	} else {
		k.backlog = append(k.backlog, bytes.Clone(line))
	}
}

// resume passes the turn's lines to t, from its start on.
func (k *keptTurn) resume(t *turn) error {
	r := k.replay
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.peer.register(k.SessionID, t); err != nil {
		return agent.Mark(err, agent.ErrCutOff)
	}
	r.peer.conn.expect(k.RequestID, t.onResponse)
	for _, line := range k.backlog {
		r.peer.conn.handle(line)
	}
	k.attached, k.backlog = true, nil
	return nil
}
