package channeltest

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"errand/internal/channel"
)

// defaultPatience is how long a wait lasts before it fails its test.
const defaultPatience = 2 * time.Minute

// A Recorder records what a fake shows and holds the faults that a test has asked for.
type Recorder struct {
	mu          sync.Mutex
	changed     chan struct{} // closed and replaced at each change
	bubbles     map[string][]Bubble
	calls       map[string][]Call
	connections int

	patience time.Duration
	judge    func(Call) Fault
	muted    bool
	rates    []channel.Rate
	admitted []admission
}

// NewRecorder returns an empty Board.
func NewRecorder() *Recorder {
	return &Recorder{
		changed:  make(chan struct{}),
		bubbles:  map[string][]Bubble{},
		calls:    map[string][]Call{},
		patience: defaultPatience,
	}
}

// Bubbles returns what a chat shows, oldest first.
func (b *Recorder) Bubbles(chat string) []Bubble {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.bubbles[chat])
}

// Calls returns every attempt to show something in a chat, whatever became of it.
func (b *Recorder) Calls(chat string) []Call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls[chat])
}

// CallCount returns the number of calls to all chats.
func (b *Recorder) CallCount() (n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, calls := range b.calls {
		n += len(calls)
	}
	return n
}

// Wait returns a chat's bubbles once holds is true of them.
func (b *Recorder) Wait(t testing.TB, chat string, holds func([]Bubble) bool) (bubbles []Bubble) {
	t.Helper()
	if !b.wait(func() bool { bubbles = b.Bubbles(chat); return holds(bubbles) }) {
		t.Fatalf("gave up waiting for chat %s, which shows %s after %d calls", chat, bubbles, len(b.Calls(chat)))
	}
	return bubbles
}

// WaitCalls returns a chat's calls once there are at least n. The last may not have had its effect.
func (b *Recorder) WaitCalls(t testing.TB, chat string, n int) (calls []Call) {
	t.Helper()
	if !b.wait(func() bool { calls = b.Calls(chat); return len(calls) >= n }) {
		t.Fatalf("gave up waiting for %d calls to chat %s, after %d", n, chat, len(calls))
	}
	return calls
}

// WaitConnections returns once the bot has connected n times in all.
func (b *Recorder) WaitConnections(t testing.TB, n int) {
	t.Helper()
	if !b.wait(func() bool { b.mu.Lock(); defer b.mu.Unlock(); return b.connections >= n }) {
		t.Fatalf("gave up waiting for connection %d", n)
	}
}

// SetWaitTimeout changes how long a wait lasts from two minutes, for tests that run on a fake clock.
func (b *Recorder) SetWaitTimeout(d time.Duration) { b.change(func() { b.patience = d }) }

// Intercept has judge decide on each Call from now on; nil lets all through. The judge may block,
// and calls for different chats reach it concurrently.
func (b *Recorder) Intercept(judge func(Call) Fault) { b.change(func() { b.judge = judge }) }

// Mute has the platform keep connections open but say and do nothing, until it is turned off.
func (b *Recorder) Mute(on bool) { b.change(func() { b.muted = on }) }

// Muted tells a fake whether Mute is on.
func (b *Recorder) Muted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.muted
}

// Connected is how a fake reports that the bot has connected.
func (b *Recorder) Connected() { b.change(func() { b.connections++ }) }

// RecordCall is how a fake reports a Call and learns what to do with it.
func (b *Recorder) RecordCall(call Call) Fault {
	call.At = time.Now()
	var judge func(Call) Fault
	b.change(func() {
		b.calls[call.Chat] = append(b.calls[call.Chat], call)
		judge = b.judge
	})
	if judge == nil {
		return Fault{}
	}
	return judge(call)
}

// Show is how a fake adds a frame to the bubble with bubble's ID, or to bubble if there is none yet.
func (b *Recorder) Show(chat string, bubble Bubble, frame Frame) {
	frame.At = time.Now()
	b.change(func() {
		i := slices.IndexFunc(b.bubbles[chat], func(old Bubble) bool { return old.ID == bubble.ID })
		if i < 0 {
			i = len(b.bubbles[chat])
			b.bubbles[chat] = append(b.bubbles[chat], bubble)
		}
		shown := &b.bubbles[chat][i]
		shown.Text, shown.Open, shown.Buttons, shown.Frames = frame.Text, frame.Open, frame.Buttons, append(shown.Frames, frame)
	})
}

func (b *Recorder) change(apply func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *Recorder) wait(holds func() bool) bool {
	b.mu.Lock()
	deadline := time.NewTimer(b.patience)
	b.mu.Unlock()
	defer deadline.Stop()
	for {
		b.mu.Lock()
		changed := b.changed
		b.mu.Unlock()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-deadline.C:
			return false
		}
	}
}

// String keeps a failed test's message short.
func (b Bubble) String() string {
	return fmt.Sprintf("{%.200q open=%t frames=%d}", b.Text, b.Open, len(b.Frames))
}
