package feishu_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/config"
	"errand/internal/test/testkit/memnet"
)

const (
	user    = "1001"
	fakeURL = "http://feishu.test"
)

var direct = channel.Address{Chat: user}

func newChannel(url, secret string, client *http.Client) *feishu.Channel {
	settings := feishu.Settings{AppID: feishutest.AppID, AppSecret: config.Secret(secret), URL: url}
	return feishu.New(settings, client, slog.New(slog.DiscardHandler))
}

// A fixture is an adapter and its fake, on a fake clock.
type fixture struct {
	*testing.T
	fake   *feishutest.Server
	bot    *feishu.Channel
	client *http.Client
	// override may handle a request instead of the fake. Set it only while no request is in progress.
	override func(http.ResponseWriter, *http.Request) (answered bool)
	keys     int
}

func run(t *testing.T, options feishutest.Options, test func(*fixture)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, fake: feishutest.New(options)}
		f.client = memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if f.override == nil || !f.override(w, r) {
				f.fake.ServeHTTP(w, r)
			}
		}))
		f.newBot()
		test(f)
	})
}

func (f *fixture) newBot() { f.bot = newChannel(fakeURL, feishutest.AppSecret, f.client) }

func (f *fixture) listen() *channeltest.Listener {
	inbox := channeltest.Listen(f, f.bot)
	inbox.WaitConnected()
	synctest.Wait()
	return inbox
}

func (f *fixture) newPost(to channel.Address, text string) channel.Post {
	f.keys++
	return channel.Post{To: to, Key: fmt.Sprint("key-", f.keys), Content: channel.Content{Markdown: text}}
}

func (f *fixture) send(post channel.Post) error {
	_, err := f.bot.Send(f.Context(), post)
	return err
}

// stream sends a frame with this text, and keeps the first Ref in frame.
func (f *fixture) stream(frame *channel.Frame, text string, done bool) error {
	frame.Markdown, frame.Done = text, done
	receipt, err := f.bot.Stream(f.Context(), *frame)
	if frame.Ref == "" {
		frame.Ref = receipt.Ref
	}
	return err
}

// wantShown checks that the user's chat has exactly these finished messages.
func (f *fixture) wantShown(texts ...string) {
	f.Helper()
	bubbles := f.fake.Bubbles(user)
	if !slices.EqualFunc(bubbles, texts, func(b channeltest.Bubble, text string) bool { return b.Text == text && !b.Open }) {
		f.Fatalf("the chat shows %s, want finished bubbles %q", bubbles, texts)
	}
}

func (f *fixture) wantUnacknowledged(want int) {
	f.Helper()
	synctest.Wait()
	if got := f.fake.Unacknowledged(); got != want {
		f.Fatalf("%d events are not acknowledged, want %d", got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
