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

// A Subject is an adapter and its fake.
type Subject struct {
	NewPlatform func() Platform
	// NewChannel returns the adapter for the fake at url, which begins with http:// or https://.
	NewChannel func(url, secret string, client *http.Client) channel.Channel
	// Secret is the credential that the fake accepts. WrongSecret is another, for the same bot.
	Secret, WrongSecret string
	// CatchesUp means that what was written to the bot while no process listened arrives afterwards.
	CatchesUp bool
	// Skip gives the reason for each of the suite's tests that the platform cannot have.
	Skip map[string]string
}

const (
	user    = "1001"
	other   = "1002"
	fakeURL = "http://platform.test"
)

// Run checks an adapter against the contract of package channel.
func Run(t *testing.T, subject Subject) {
	for name, test := range map[string]func(*bench){
		"inbound order and ids":         inboundOrder,
		"inbound group":                 inboundGroup,
		"inbound quote":                 inboundQuote,
		"inbound files":                 inboundFiles,
		"catching up":                   catchingUp,
		"buttons":                       buttons,
		"outbound files":                outboundFiles,
		"a key gives one copy":          keyedSend,
		"a key gives one bubble":        keyedBubble,
		"the next process closes":       closedByNextProcess,
		"nothing lost when inbox fails": inboxFails,
		"mute link ends Listen":         muteLink,
		"quiet link stays":              quietLink,
		"bad credentials":               badCredentials,
		"send":                          send,
		"stream and close":              streamAndClose,
		"full size fits":                fullSize,
		"hostile markup stays text":     hostileMarkup,
		"refusals show nothing":         refusals,
		"unwritten is a refusal":        unwritten,
		"withheld receipt is unknown":   withheldReceipt,
		"lost connection is unknown":    lostConnection,
		"burst of 5xx":                  serverErrorBurst,
		"ping shows nothing":            pingShowsNothing,
		"cancelling spares other sends": cancelledSend,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if reason := subject.Skip[name]; reason != "" {
				t.Skip(reason)
			}
			synctest.Test(t, func(t *testing.T) {
				platform := subject.NewPlatform()
				gateway := NewGateway(platform)
				b := newBench(t, subject, platform, fakeURL, memnet.Serve(t, gateway))
				b.gateway = gateway
				test(b)
			})
		})
	}
	t.Run("through a proxy", func(t *testing.T) {
		t.Parallel()
		if reason := subject.Skip["through a proxy"]; reason != "" {
			t.Skip(reason)
		}
		throughProxy(t, subject)
	})
}

// A bench is an adapter that is connected to its fake.
type bench struct {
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

func newBench(t *testing.T, subject Subject, platform Platform, url string, client *http.Client) *bench {
	t.Helper()
	closeAtEnd(t, platform)
	ch := subject.NewChannel(url, subject.Secret, client)
	b := &bench{T: t, subject: subject, platform: platform, client: client, channel: ch, inbox: Listen(t, ch), url: url}
	b.connect()
	return b
}

func (b *bench) connect() {
	b.Helper()
	b.inbox.WaitConnected()
	if b.called() {
		b.callBack(b.channel)
	}
}

// called reports whether the platform calls the bot, which then holds no connection.
func (b *bench) called() bool {
	_, calls := b.platform.(CallbackPlatform)
	_, answers := b.channel.(http.Handler)
	return calls && answers
}

func (b *bench) callBack(ch channel.Channel) {
	b.platform.(CallbackPlatform).CallBack("http://bot.test/channels/chat", memnet.Serve(b, ch.(http.Handler)))
}

// restart replaces the adapter with a new one that knows only the bookmark.
func (b *bench) restart(meanwhile func()) {
	b.Helper()
	b.channel = b.subject.NewChannel(b.url, b.subject.Secret, b.client)
	b.inbox = b.inbox.Restart(b.channel, meanwhile)
	b.connect()
}

// post returns a Post with a new key, of the greatest length.
func (b *bench) post(to channel.Address, text string) channel.Post {
	return channel.Post{To: to, Key: fmt.Sprintf("0123456789abcdef-key-%019d", b.keys.Add(1)), Content: channel.Content{Markdown: text}}
}

// greet has the user write to the bot, and returns where to answer.
func (b *bench) greet() channel.Address {
	b.Helper()
	b.platform.Say(user, "hello")
	return b.inbox.NextMessage().ReplyTo
}

func (b *bench) send(to channel.Address, text string) error {
	_, err := b.channel.Send(b.Context(), b.post(to, text))
	return b.discreet(err)
}

// show puts content in a new bubble by each route that the adapter has, and returns those bubbles.
func (b *bench) show(content channel.Content) []Bubble {
	b.Helper()
	to, before := b.greet(), len(b.platform.Bubbles(user))
	post := b.post(to, "")
	post.Content = content
	_, err := b.channel.Send(b.Context(), post)
	b.must(err)
	if streamer, ok := b.channel.(channel.Streamer); ok {
		frame := channel.Frame{Post: b.post(to, ""), Body: content.Markdown}
		frame.Content = content
		receipt, err := streamer.Stream(b.Context(), frame)
		b.must(err)
		frame.Ref, frame.Done = receipt.Ref, true
		_, err = streamer.Stream(b.Context(), frame)
		b.must(err)
	}
	bubbles := b.platform.Bubbles(user)[before:]
	if len(bubbles) == 0 {
		b.Fatal("nothing was shown")
	}
	return bubbles
}

// discreet returns err, having checked that it gives away no credential.
func (b *bench) discreet(err error) error {
	b.Helper()
	for _, secret := range []string{b.subject.Secret, b.subject.WrongSecret} {
		if tail := secret[len(secret)/2:]; err != nil && strings.Contains(err.Error(), tail) {
			b.Errorf("an error holds a credential: %v", err)
		}
	}
	return err
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// wantTexts checks that a chat shows these finished bubbles and no others.
func (b *bench) wantTexts(chat string, texts ...string) {
	b.Helper()
	bubbles := b.platform.Bubbles(chat)
	same := len(bubbles) == len(texts)
	for i := 0; same && i < len(texts); i++ {
		same = bubbles[i].Text == texts[i] && !bubbles[i].Open
	}
	if !same {
		b.Fatalf("chat %s shows %s, want finished bubbles %q", chat, bubbles, texts)
	}
}
