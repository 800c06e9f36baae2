// Package channeltest gives every fake chat platform one shape, and holds the suite that every
// adapter must pass against its fake. A fake works over loopback, and over memnet inside a
// testing/synctest bubble if it was made there.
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

// A Platform is a fake chat service with one bot. Users are named by decimal numbers, which suit
// every service, and a direct chat by its user. A fake gets the methods from Bubbles onwards by
// embedding a Board.
type Platform interface {
	http.Handler

	// Group is the id of a group that the bot is in.
	Group() string
	// Say writes to the bot in a user's own chat, which has the user's name.
	Say(user, text string) Post
	// Post delivers p, and returns it with its ID and Chat filled in.
	Post(p Post) Post
	// Repeat delivers an earlier post again, under a new event id.
	Repeat(p Post)
	// Click has a user press the button with that label on a bubble, once.
	Click(user, chat string, bubble Bubble, label string)
	// Drop cuts every connection and every request in progress.
	Drop()

	Bubbles(chat string) []Bubble
	Calls(chat string) []Call
	CallCount() int
	Wait(t testing.TB, chat string, holds func([]Bubble) bool) []Bubble
	WaitCalls(t testing.TB, chat string, n int) []Call
	WaitConnections(t testing.TB, n int)
	SetWaitTimeout(d time.Duration)
	Intercept(judge func(Call) Fault)
	Limit(rates ...channel.Rate)
	Mute(on bool)
}

// A CallbackPlatform is a Platform that calls the bot. If it would go on trying for ever it is an io.Closer
// too, and is closed when its test ends.
type CallbackPlatform interface {
	// CallBack gives it the bot's URL, in place of any earlier one.
	CallBack(url string, client *http.Client)
}

// A Post is a message from a user.
type Post struct {
	// ID is what the adapter must report as the message's ID.
	ID   string
	User string
	// Chat is the user's own by default. Any other is a group.
	Chat   string
	Thread string
	Text   string
	// Quote makes it a reply to another user's message with that text.
	Quote string
	// Ambient leaves out the mention of the bot that a post in a group otherwise has. A platform that
	// would not deliver such a post does not.
	Ambient bool
	// File is sent as a picture if its MediaType is an image's.
	File *File
}

// A File is an attachment, in either direction.
type File struct {
	Name, MediaType string
	Data            []byte
}

// A Bubble is one of the bot's messages, as people in the chat see it.
type Bubble struct {
	ID string
	// Thread and Quotes, the ID of the post that it quotes, are set where the platform has them.
	Thread, Quotes string
	// Text, Open and Buttons are those of the last frame.
	Text    string
	Open    bool
	Buttons []channel.Button
	Frames  []Frame
	// File is set for a bubble that is one, and has no text.
	File *File
}

// A Frame is one change to a bubble.
type Frame struct {
	At time.Time
	// Text leaves out characters that are invisible.
	Text string
	// Open means shown as still being written. It is never set on a platform that only edits.
	Open    bool
	Buttons []channel.Button
	// Triggered lists the mentions and the platform's own tags that took effect.
	Triggered []string
}

// A Call is a well-formed attempt to show something.
type Call struct {
	At   time.Time
	Chat string
	// Bubble is the ID of the bubble that the call changes, or empty if it makes a new one.
	Bubble string
	Text   string
	// Open is as in Frame.
	Open bool
}

// A Fault decides what becomes of a Call. The zero Verdict lets it through.
type Fault struct {
	// Refusal makes the platform show nothing and answer with its own error for that reason.
	Refusal *channel.Refusal
	// NoResponse lets the call take effect and never confirms it. Delay confirms it late.
	NoResponse bool
	Delay      time.Duration
}

// Refuse returns the Verdict that refuses a call. Unavailable is a rate limit, with retryAfter where
// the platform can say so; Rejected is a chat that does not exist.
func Refuse(reason channel.Reason, retryAfter time.Duration) Fault {
	return Fault{Refusal: &channel.Refusal{Reason: reason, RetryAfter: retryAfter}}
}

// Once returns a judge for Intercept that passes verdict on the first call that matches. A nil
// matches takes any call.
func Once(verdict Fault, matches func(Call) bool) func(Call) Fault {
	var spent atomic.Bool
	return func(call Call) Fault {
		if (matches == nil || matches(call)) && spent.CompareAndSwap(false, true) {
			return verdict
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
