package runner

import (
	"sync"
	"time"
)

// A pausableTimer is a timeout that can be paused while a person is asked. Like every Go timer, it also
// pauses while the machine sleeps. Its methods do nothing before start is called.
type pausableTimer struct {
	mu            sync.Mutex
	timer         *time.Timer
	timeout, left time.Duration
	since         time.Time
	pauses        int
}

func (s *pausableTimer) start(timeout time.Duration, expired func()) {
	s.timeout, s.left, s.since, s.timer = timeout, timeout, time.Now(), time.AfterFunc(timeout, expired)
}

// reset restarts the timeout from its full length.
func (s *pausableTimer) reset() {
	if s.timer == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = s.timeout
	if s.pauses == 0 {
		s.arm()
	}
}

func (s *pausableTimer) pause() (resume func()) {
	if s.timer == nil {
		return func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pauses++; s.pauses == 1 {
		s.timer.Stop()
		s.left -= time.Since(s.since)
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pauses--; s.pauses == 0 {
			s.arm()
		}
	}
}

func (s *pausableTimer) arm() {
	s.since = time.Now()
	s.timer.Reset(s.left)
}

func (s *pausableTimer) stop() {
	if s.timer != nil {
		s.timer.Stop()
	}
}
