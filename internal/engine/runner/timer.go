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

func (t *pausableTimer) start(timeout time.Duration, expired func()) {
	t.timeout, t.left, t.since, t.timer = timeout, timeout, time.Now(), time.AfterFunc(timeout, expired)
}

// reset restarts the timeout from its full length.
func (t *pausableTimer) reset() {
	if t.timer == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.left = t.timeout
	if t.pauses == 0 {
		t.arm()
	}
}

func (t *pausableTimer) pause() (resume func()) {
	if t.timer == nil {
		return func() {}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pauses++; t.pauses == 1 {
		t.timer.Stop()
		t.left -= time.Since(t.since)
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.pauses--; t.pauses == 0 {
			t.arm()
		}
	}
}

func (t *pausableTimer) arm() {
	t.since = time.Now()
	t.timer.Reset(t.left)
}

func (t *pausableTimer) stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
}
