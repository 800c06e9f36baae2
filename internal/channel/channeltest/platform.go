// Package channeltest defines the interface of the fake chat platforms, and has the conformance suite that
// every adapter must pass against its fake. A fake works over loopback. If it is created inside
// testing/synctest, it works there over memnet.
package channeltest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"errand/internal/channel"
)

// A Platform is a fake chat service with one bot. User ids are decimal numbers, which every service accepts,
// and a direct chat has the id of its user. A fake gets the second group of methods by embedding a Recorder.
type Platform interface {
	http.Handler

	// Group returns the id of a group that the bot is in.
	Group() string
	// Say sends a message to the bot in the user's direct chat.
	Say(user, text string) Post
	// Post sends p to the bot, and returns it with ID and Chat filled in.
	Post(p Post) Post
	// Repeat delivers an earlier post again, with a new event id.
	Repeat(p Post)
	// Click makes a user press the button with that label once.
	Click(user, chat string, bubble Bubble, label string)
	// Drop closes every connection and aborts every request in progress.
	Drop()

	Bubbles(chat string) []Bubble
	Calls(chat string) []Call
	CallCount() int
	Wait(t testing.TB, chat string, condition func([]Bubble) bool) []Bubble
	WaitCalls(t testing.TB, chat string, n int) []Call
	WaitConnections(t testing.TB, n int)
	SetWaitTimeout(d time.Duration)
	Intercept(interceptor func(Call) Fault)
	Limit(rates ...channel.Rate)
	Mute(on bool)
}

// A CallbackPlatform is a Platform that calls the bot over HTTP. If it retries without limit, it is also an
// io.Closer, and is closed when the test ends.
type CallbackPlatform interface {
	// CallBack sets the bot's URL, replacing any earlier URL.
	CallBack(url string, client *http.Client)
}

// A Post is a message from a user.
type Post struct {
	// ID is what the adapter must report as the message's ID.
	ID   string
	User string
	// Chat defaults to the user's direct chat. Any other value is a group.
	Chat   string
	Thread string
	Text   string
	// Quote makes the post a reply to another user's message that has this text.
	Quote string
	// Ambient omits the mention of the bot that a group post normally has. If the real platform would not
	// deliver such a post, the fake does not either.
	Ambient bool
	// ForwardedFrom makes the post a forward of this user's message.
	ForwardedFrom string
	// File is sent as a picture if its MediaType is an image type.
	File *File
	// Spoken makes File a voice message, with these words for a platform that transcribes it.
	Spoken string
}

// A File is a file sent to the bot or by the bot.
type File struct {
	Name, MediaType string
	Data            []byte
}

// A Bubble is one of the bot's messages, as people in the chat see it.
type Bubble struct {
	ID string
	// Quotes is the ID of the quoted post. Thread and Quotes are set only if the platform supports them.
	Thread, Quotes string
	// Text, Open and Buttons are copied from the last frame.
	Text    string
	Open    bool
	Buttons []channel.Button
	Frames  []Frame
	// File is set if the bubble is a file. Such a bubble has no text.
	File *File
}

// A Frame is one change to a bubble.
type Frame struct {
	At time.Time
	// Text omits invisible characters.
	Text string
	// Open means that the chat shows the bubble as still being written. It is never set on a platform that
	// only has edits.
	Open    bool
	Buttons []channel.Button
	// Triggered lists the mentions and platform tags that took effect.
	Triggered []string
}

// A Call is a valid request from the bot to show or change a message.
type Call struct {
	At   time.Time
	Chat string
	// Bubble is the ID of the bubble that the call changes. It is empty if the call creates a bubble.
	Bubble string
	Text   string
	// Open has the same meaning as Frame.Open.
	Open bool
}

// A Fault is a failure that a test injects into a Call. With the zero Fault the call succeeds.
type Fault struct {
	// Refusal makes the platform show nothing, and respond with its own error for that reason.
	Refusal *channel.Refusal
	// NoResponse lets the call take effect but never responds. Delay responds late.
	NoResponse bool
	Delay      time.Duration
}

// Refuse returns a Fault that refuses a call. Unavailable becomes a rate limit error, with retryAfter if the
// platform supports it. Rejected becomes the error for an unknown chat.
func Refuse(reason channel.Reason, retryAfter time.Duration) Fault {
	return Fault{Refusal: &channel.Refusal{Reason: reason, RetryAfter: retryAfter}}
}

// Once returns an interceptor that injects the fault into the first matching call. If matches is nil, every
// call matches.
func Once(fault Fault, matches func(Call) bool) func(Call) Fault {
	var used atomic.Bool
	return func(call Call) Fault {
		if (matches == nil || matches(call)) && used.CompareAndSwap(false, true) {
			return fault
		}
		return Fault{}
	}
}

// Serve runs a platform on loopback until the test ends, and returns its host and port.
func Serve(t testing.TB, platform Platform) string { return NewGateway(platform).Serve(t) }

// Serve runs the gateway and its platform on loopback until the test ends, and returns the host and port.
func (g *Gateway) Serve(t testing.TB) string {
	platform := g.platform
	closeAtEnd(t, platform)
	server := httptest.NewServer(g)
	t.Cleanup(func() {
		platform.Drop()
		server.CloseClientConnections()
		server.Close()
	})
	return server.Listener.Addr().String()
}

func closeAtEnd(t testing.TB, platform Platform) {
	if closer, ok := platform.(io.Closer); ok {
		t.Cleanup(func() { _ = closer.Close() })
	}
}
