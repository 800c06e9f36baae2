package discord_test

import (
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/test/testkit/memnet"
)

const (
	user    = "1001"
	other   = "1002"
	thread  = "80000000000000777"
	fakeURL = "http://discord.test"
)

// A fixture is a bot and a fake Discord, on a fake clock and an in-memory network.
type fixture struct {
	*testing.T
	*discordtest.Server
	settings discord.Settings
	client   *http.Client
	bot      *discord.Channel
	inbox    *channeltest.Listener
	override atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	keys     int
}

// run runs a test with a bot that is not listening yet.
func run(t *testing.T, test func(*fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // ids hold the time only from 2015
		f := &fixture{T: t, Server: discordtest.New(), settings: discord.Settings{Token: discordtest.Token, URL: fakeURL}}
		f.client = memnet.Serve(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if override := f.override.Load(); override == nil || !(*override)(rw, r) {
				f.ServeHTTP(rw, r)
			}
		}))
		f.newBot()
		test(f)
	})
}

func (f *fixture) newBot() { f.bot = discord.New(f.settings, f.client, slog.New(slog.DiscardHandler)) }

func (f *fixture) listen() {
	f.Helper()
	f.newBot()
	f.inbox = channeltest.Listen(f.T, f.bot)
	f.inbox.WaitConnected()
}

// restart stops the bot, calls meanwhile, and starts a new bot that has only the bookmark.
func (f *fixture) restart(meanwhile func()) {
	f.Helper()
	synctest.Wait()
	f.newBot()
	f.inbox = f.inbox.Restart(f.bot, func() { synctest.Wait(); meanwhile() })
	f.inbox.WaitConnected()
}

// kill is a restart in which the old bot cannot store anything more.
func (f *fixture) kill(meanwhile func()) {
	f.Helper()
	synctest.Wait()
	f.inbox.Failing.Store(true)
	f.restart(meanwhile)
}

// expireSession sleeps until no session can be resumed.
func expireSession() { time.Sleep(discordtest.ResumeWindow + time.Second) }

// respondWith sends this status and body to the next few requests whose path ends in suffix.
func (f *fixture) respondWith(suffix string, times, status int, body string) {
	var seen atomic.Int64
	f.override.Store(new(func(rw http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, suffix) || seen.Add(1) > int64(times) {
			return false
		}
		rw.WriteHeader(status)
		_, _ = rw.Write([]byte(body))
		return true
	}))
}

// wantReceived checks that these texts are stored next, and returns the last message.
func (f *fixture) wantReceived(texts ...string) (m channel.Message) {
	f.Helper()
	for _, text := range texts {
		m = f.inbox.NextMessage()
		if m.Text != text {
			f.Fatalf("got %+v, want %q", m, text)
		}
	}
	return m
}

// wantNoMore checks that no other message has been stored.
func (f *fixture) wantNoMore() {
	f.Helper()
	synctest.Wait()
	f.Say(other, "the end")
	f.wantReceived("the end")
}

func (f *fixture) newPost(to channel.Address, text string) channel.Post {
	f.keys++
	return channel.Post{To: to, Key: "key-" + strconv.Itoa(f.keys), Content: channel.Content{Markdown: text}}
}

func (f *fixture) send(to channel.Address, text string) error {
	_, err := f.bot.Send(f.Context(), f.newPost(to, text))
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), discordtest.Token) {
		t.Fatalf("got %v, want an error with %q and without the token", err, text)
	}
}
