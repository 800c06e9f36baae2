package telegramtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

const (
	maxUpdates = 100
	clickTTL   = 150 * time.Second
	// A poll that repeats an offset within minPollInterval gets one update at most.
	minPollInterval = 500 * time.Millisecond
)

// Inject queues an update whose message field is the given JSON.
func (s *Server) Inject(message string) { s.enqueue(update{Message: json.RawMessage(message)}) }

// enqueue queues an update. It drops a click or an edit that the bot's last allowed_updates excluded.
func (s *Server) enqueue(u update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	excludes := func(kind string) bool { return len(s.allowed) > 0 && !slices.Contains(s.allowed, kind) }
	if u.Click != nil && excludes("callback_query") || u.Edited != nil && excludes("edited_message") {
		return
	}
	u.ID = s.nextUpdate
	s.pending = append(s.pending, u)
	s.nextUpdate++
	signal(&s.arrived)
}

// RestartIDs makes update ids start from 1 again, as Telegram may do after a week without updates.
func (s *Server) RestartIDs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextUpdate = 1
}

// Unconfirmed returns the number of updates that the bot has not acknowledged.
func (s *Server) Unconfirmed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pending)
}

func (s *Server) getUpdates(e request) response {
	s.mu.Lock()
	signal(&s.polled)
	superseded, webhook := s.polled, s.webhook
	if e.Offset == s.lastOffset && time.Since(s.lastPoll) < minPollInterval {
		e.Limit = 1
	}
	s.lastOffset, s.lastPoll = e.Offset, time.Now()
	if e.Allowed != nil {
		s.allowed = e.Allowed
	}
	s.mu.Unlock()
	if webhook {
		return fail(http.StatusConflict, "Conflict: can't use getUpdates method while webhook is active")
	}
	if e.Timeout == 0 {
		s.Connected()
	}

	timeout := time.NewTimer(time.Duration(e.Timeout) * time.Second)
	defer timeout.Stop()
	for expired := false; ; {
		if s.Muted() {
			e.Block(nil)
		}
		batch, arrived := s.confirm(e.params)
		if len(batch) > 0 || expired {
			return succeed(batch)
		}
		select {
		case <-arrived:
		case <-timeout.C:
			expired = true
		case <-superseded:
			return fail(http.StatusConflict, "Conflict: terminated by other getUpdates request")
		case <-e.Gone:
			e.Block(nil)
		case <-e.Dropped:
			e.Block(nil)
		}
	}
}

// confirm removes the updates below the offset, and returns the next batch. A negative offset keeps only that
// many of the newest updates.
func (s *Server) confirm(p params) (batch []update, arrived <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.Offset < 0 {
		s.pending = s.pending[max(0, len(s.pending)+int(p.Offset)):]
	}
	s.pending = slices.DeleteFunc(s.pending, func(u update) bool {
		return u.ID < p.Offset || u.Click != nil && time.Since(u.Click.at) > clickTTL
	})
	n := min(len(s.pending), cmp.Or(p.Limit, maxUpdates), maxUpdates)
	return append([]update{}, s.pending[:n]...), s.arrived
}
