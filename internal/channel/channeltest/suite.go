package channeltest

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"errand/internal/channel"
	"errand/internal/test/testkit/memnet"
)

// A Subject is an adapter under test, together with its fake.
type Subject struct {
	NewPlatform func() Platform
	// NewChannel returns the adapter for the fake at url, which begins with http:// or https://.
	NewChannel func(url, secret string, client *http.Client) channel.Channel
	// Secret is the credential that the fake accepts. WrongSecret is an invalid credential for the same bot.
	Secret, WrongSecret string
	// CatchesUp means that messages sent while the bot was down arrive after it restarts.
	CatchesUp bool
	// Names, Forwards and Voice say whether the platform tells senders' names, marks forwarded texts, and has voice
	// messages.
	Names, Forwards, Voice bool
	// Skip maps the name of each test that does not apply to this platform to the reason.
	Skip map[string]string
}

const (
	user      = "1001"
	otherUser = "1002"
	fakeURL   = "http://platform.test"
)

// Run runs the conformance suite on an adapter.
func Run(t *testing.T, subject Subject) {
	for name, test := range map[string]func(*fixture){
		"inbound order and ids":               testInboundOrder,
		"inbound group":                       testInboundGroup,
		"inbound quote":                       testInboundQuote,
		"inbound files":                       testInboundFiles,
		"sender names":                        testSenderNames,
		"forwarded":                           testForwarded,
		"edited":                              testEdited,
		"voice":                               testVoice,
		"discard a bubble":                    testDiscard,
		"catching up":                         testCatchUp,
		"buttons":                             testButtons,
		"editing a finished message":          testEditsSent,
		"outbound files":                      testOutboundFiles,
		"a key gives one copy":                testKeyedSend,
		"a key gives one bubble":              testKeyedBubble,
		"close after a restart":               testCloseAfterRestart,
		"nothing lost when inbox fails":       testInboxFailure,
		"unresponsive connection ends Listen": testUnresponsiveConnection,
		"idle connection stays open":          testIdleConnection,
		"bad credentials":                     testBadCredentials,
		"send":                                testSend,
		"stream and close":                    testStreamAndClose,
		"full size fits":                      testMaxSize,
		"hostile markup stays text":           testHostileMarkup,
		"refusals show nothing":               testRefusals,
		"unsent request is a refusal":         testUnsentRequest,
		"no response is unknown":              testNoResponse,
		"lost connection is unknown":          testLostConnection,
		"burst of 5xx":                        testServerErrorBurst,
		"ping shows nothing":                  testPing,
		"cancelling affects only one send":    testCancelledSend,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if reason := subject.Skip[name]; reason != "" {
				t.Skip(reason)
			}
			synctest.Test(t, func(t *testing.T) {
				platform := subject.NewPlatform()
				gateway := NewGateway(platform)
				f := newFixture(t, subject, platform, fakeURL, memnet.Serve(t, gateway))
				f.gateway = gateway
				test(f)
			})
		})
	}
	t.Run("through a proxy", func(t *testing.T) {
		t.Parallel()
		if reason := subject.Skip["through a proxy"]; reason != "" {
			t.Skip(reason)
		}
		testThroughProxy(t, subject)
	})
}

// A fixture is an adapter that is connected to its fake.
type fixture struct {
	*testing.T
	subject  Subject
	platform Platform
	gateway  *Gateway
	client   *http.Client
	channel  channel.Channel
	inbox    *Listener
	url      string
	keys     atomic.Int64
}

func newFixture(t *testing.T, subject Subject, platform Platform, url string, client *http.Client) *fixture {
	t.Helper()
	closeAtEnd(t, platform)
	ch := subject.NewChannel(url, subject.Secret, client)
	f := &fixture{T: t, subject: subject, platform: platform, client: client, channel: ch, inbox: Listen(t, ch), url: url}
	f.connect()
	return f
}

func (f *fixture) connect() {
	f.Helper()
	f.inbox.WaitConnected()
	if f.usesCallbacks() {
		f.setCallback(f.channel)
	}
}

// usesCallbacks reports whether the platform calls the bot over HTTP. The bot then has no connection.
func (f *fixture) usesCallbacks() bool {
	_, calls := f.platform.(CallbackPlatform)
	_, answers := f.channel.(http.Handler)
	return calls && answers
}

func (f *fixture) setCallback(ch channel.Channel) {
	f.platform.(CallbackPlatform).CallBack("http://bot.test/channels/chat", memnet.Serve(f, ch.(http.Handler)))
}

// restart replaces the adapter with a new instance, which keeps only the bookmark. It calls whileDown in
// between.
func (f *fixture) restart(whileDown func()) {
	f.Helper()
	f.channel = f.subject.NewChannel(f.url, f.subject.Secret, f.client)
	f.inbox = f.inbox.Restart(f.channel, whileDown)
	f.connect()
}

// post returns a Post with a new key of the maximum length.
func (f *fixture) post(to channel.Address, text string) channel.Post {
	return channel.Post{To: to, Key: fmt.Sprintf("0123456789abcdef-key-%019d", f.keys.Add(1)), Content: channel.Content{Markdown: text}}
}

// greet makes the user write to the bot, and returns the address for the reply.
func (f *fixture) greet() channel.Address {
	f.Helper()
	f.platform.Say(user, "hello")
	return f.inbox.NextMessage().ReplyTo
}

func (f *fixture) send(to channel.Address, text string) error {
	_, err := f.channel.Send(f.Context(), f.post(to, text))
	return f.checkNoSecret(err)
}

// show sends content as a message and, if the adapter streams, also as a stream. It returns the new bubbles.
func (f *fixture) show(content channel.Content) []Bubble {
	f.Helper()
	to, before := f.greet(), len(f.platform.Bubbles(user))
	post := f.post(to, "")
	post.Content = content
	_, err := f.channel.Send(f.Context(), post)
	f.must(err)
	if streamer, ok := f.channel.(channel.Streamer); ok {
		frame := channel.Frame{Post: f.post(to, ""), Body: content.Markdown}
		frame.Content = content
		receipt, err := streamer.Stream(f.Context(), frame)
		f.must(err)
		frame.Ref, frame.Done = receipt.Ref, true
		_, err = streamer.Stream(f.Context(), frame)
		f.must(err)
	}
	bubbles := f.platform.Bubbles(user)[before:]
	if len(bubbles) == 0 {
		f.Fatal("nothing was shown")
	}
	return bubbles
}

// checkNoSecret fails the test if err contains a credential. It returns err.
func (f *fixture) checkNoSecret(err error) error {
	f.Helper()
	for _, secret := range []string{f.subject.Secret, f.subject.WrongSecret} {
		if tail := secret[len(secret)/2:]; err != nil && strings.Contains(err.Error(), tail) {
			f.Errorf("an error holds a credential: %v", err)
		}
	}
	return err
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// wantTexts checks that a chat shows exactly these texts, all in closed bubbles.
func (f *fixture) wantTexts(chat string, texts ...string) {
	f.Helper()
	bubbles := f.platform.Bubbles(chat)
	same := len(bubbles) == len(texts)
	for i := 0; same && i < len(texts); i++ {
		same = bubbles[i].Text == texts[i] && !bubbles[i].Open
	}
	if !same {
		f.Fatalf("chat %s shows %s, want finished bubbles %q", chat, bubbles, texts)
	}
}
