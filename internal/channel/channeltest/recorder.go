package channeltest

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"errand/internal/channel"
)

// defaultWaitTimeout is how long a wait lasts before it fails its test.
const defaultWaitTimeout = 2 * time.Minute

// A Recorder records the bot's calls and what each chat shows. It also holds the faults that a test injects.
type Recorder struct {
	mu          sync.Mutex
	changed     chan struct{} // It is closed and replaced at each change.
	bubbles     map[string][]Bubble
	calls       map[string][]Call
	connections int

	waitTimeout   time.Duration
	interceptor   func(Call) Fault
	muted         bool
	rates         []channel.Rate
	recentBubbles []bubbleTime
}

// NewRecorder returns an empty Recorder.
func NewRecorder() *Recorder {
	return &Recorder{
		changed:     make(chan struct{}),
		bubbles:     map[string][]Bubble{},
		calls:       map[string][]Call{},
		waitTimeout: defaultWaitTimeout,
	}
}

// Bubbles returns what a chat shows, oldest first.
func (r *Recorder) Bubbles(chat string) []Bubble {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bubbles[chat])
}

// Calls returns all of the bot's calls to a chat, including the failed calls.
func (r *Recorder) Calls(chat string) []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls[chat])
}

// CallCount returns the number of calls to all chats.
func (r *Recorder) CallCount() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, calls := range r.calls {
		n += len(calls)
	}
	return n
}

// Wait waits until the chat's bubbles satisfy the condition, and returns them.
func (r *Recorder) Wait(t testing.TB, chat string, condition func([]Bubble) bool) (bubbles []Bubble) {
	t.Helper()
	if !r.wait(func() bool { bubbles = r.Bubbles(chat); return condition(bubbles) }) {
		t.Fatalf("gave up waiting for chat %s, which shows %s after %d calls", chat, bubbles, len(r.Calls(chat)))
	}
	return bubbles
}

// WaitCalls waits until a chat has had n calls, and returns them. The last call may not have taken effect
// yet.
func (r *Recorder) WaitCalls(t testing.TB, chat string, n int) (calls []Call) {
	t.Helper()
	if !r.wait(func() bool { calls = r.Calls(chat); return len(calls) >= n }) {
		t.Fatalf("gave up waiting for %d calls to chat %s, after %d", n, chat, len(calls))
	}
	return calls
}

// WaitConnections waits until the bot has connected n times in total.
func (r *Recorder) WaitConnections(t testing.TB, n int) {
	t.Helper()
	if !r.wait(func() bool { r.mu.Lock(); defer r.mu.Unlock(); return r.connections >= n }) {
		t.Fatalf("gave up waiting for connection %d", n)
	}
}

// SetWaitTimeout replaces the default timeout of two minutes, for tests that run on a fake clock.
func (r *Recorder) SetWaitTimeout(d time.Duration) { r.update(func() { r.waitTimeout = d }) }

// Intercept sets the function that chooses the Fault for each later Call. nil lets all calls succeed. The
// function may block, and it is called concurrently for different chats.
func (r *Recorder) Intercept(interceptor func(Call) Fault) {
	r.update(func() { r.interceptor = interceptor })
}

// Mute makes the platform stop responding and processing, while it keeps its connections open.
func (r *Recorder) Mute(on bool) { r.update(func() { r.muted = on }) }

// Muted reports whether Mute is on.
func (r *Recorder) Muted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.muted
}

// Connected records that the bot has connected. Fakes call it.
func (r *Recorder) Connected() { r.update(func() { r.connections++ }) }

// RecordCall records a Call and returns the Fault to inject. Fakes call it.
func (r *Recorder) RecordCall(call Call) Fault {
	call.At = time.Now()
	var interceptor func(Call) Fault
	r.update(func() {
		r.calls[call.Chat] = append(r.calls[call.Chat], call)
		interceptor = r.interceptor
	})
	if interceptor == nil {
		return Fault{}
	}
	return interceptor(call)
}

// Show adds a frame to the bubble with bubble.ID, and first creates that bubble if necessary. Fakes call it.
func (r *Recorder) Show(chat string, bubble Bubble, frame Frame) {
	frame.At = time.Now()
	r.update(func() {
		i := slices.IndexFunc(r.bubbles[chat], func(old Bubble) bool { return old.ID == bubble.ID })
		if i < 0 {
			i = len(r.bubbles[chat])
			r.bubbles[chat] = append(r.bubbles[chat], bubble)
		}
		shown := &r.bubbles[chat][i]
		shown.Text, shown.Open, shown.Buttons, shown.Frames = frame.Text, frame.Open, frame.Buttons, append(shown.Frames, frame)
	})
}

// Remove deletes a bubble from the chat. Fakes call it.
func (r *Recorder) Remove(chat, id string) {
	r.update(func() {
		r.bubbles[chat] = slices.DeleteFunc(r.bubbles[chat], func(b Bubble) bool { return b.ID == id })
	})
}

func (r *Recorder) update(apply func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	apply()
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *Recorder) wait(condition func() bool) bool {
	r.mu.Lock()
	deadline := time.NewTimer(r.waitTimeout)
	r.mu.Unlock()
	defer deadline.Stop()
	for {
		r.mu.Lock()
		changed := r.changed
		r.mu.Unlock()
		if condition() {
			return true
		}
		select {
		case <-changed:
		case <-deadline.C:
			return false
		}
	}
}

// String summarises the bubble for a test's failure message.
func (b Bubble) String() string {
	return fmt.Sprintf("{%.200q open=%t frames=%d}", b.Text, b.Open, len(b.Frames))
}
