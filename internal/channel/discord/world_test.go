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

// A world is a bot and a fake Discord, on a fake clock and an in-memory network.
type world struct {
	*testing.T
	*discordtest.Server
	settings discord.Settings
	client   *http.Client
	bot      *discord.Channel
	inbox    *channeltest.Listener
	front    atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	keys     int
}

// inWorld runs a test with a bot that is not listening yet.
func inWorld(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // ids hold the time only from 2015
		w := &world{T: t, Server: discordtest.New(), settings: discord.Settings{Token: discordtest.Token, URL: fakeURL}}
		w.client = memnet.Serve(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if front := w.front.Load(); front == nil || !(*front)(rw, r) {
				w.ServeHTTP(rw, r)
			}
		}))
		w.renew()
		test(w)
	})
}

func (w *world) renew() { w.bot = discord.New(w.settings, w.client, slog.New(slog.DiscardHandler)) }

func (w *world) listen() {
	w.Helper()
	w.renew()
	w.inbox = channeltest.Listen(w.T, w.bot)
	w.inbox.WaitConnected()
}

// restart stops the bot, calls meanwhile, and starts a new bot that has only the bookmark.
func (w *world) restart(meanwhile func()) {
	w.Helper()
	synctest.Wait()
	w.renew()
	w.inbox = w.inbox.Restart(w.bot, func() { synctest.Wait(); meanwhile() })
	w.inbox.WaitConnected()
}

// kill is a restart in which the old bot cannot store anything more.
func (w *world) kill(meanwhile func()) {
	w.Helper()
	synctest.Wait()
	w.inbox.Failing.Store(true)
	w.restart(meanwhile)
}

// outlastSession sleeps until no session can be resumed.
func outlastSession() { time.Sleep(discordtest.ResumeWindow + time.Second) }

// answer sends this status and body to the next few requests whose path ends in suffix.
func (w *world) answer(suffix string, times, status int, body string) {
	var seen atomic.Int64
	w.front.Store(new(func(rw http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, suffix) || seen.Add(1) > int64(times) {
			return false
		}
		rw.WriteHeader(status)
		_, _ = rw.Write([]byte(body))
		return true
	}))
}

// hear checks that these texts are stored next, and returns the last message.
func (w *world) hear(texts ...string) (m channel.Message) {
	w.Helper()
	for _, text := range texts {
		m = w.inbox.NextMessage()
		if m.Text != text {
			w.Fatalf("got %+v, want %q", m, text)
		}
	}
	return m
}

// hearNoMore checks that no other message has been stored.
func (w *world) hearNoMore() {
	w.Helper()
	synctest.Wait()
	w.Say(other, "the end")
	w.hear("the end")
}

func (w *world) post(to channel.Address, text string) channel.Post {
	w.keys++
	return channel.Post{To: to, Key: "key-" + strconv.Itoa(w.keys), Content: channel.Content{Markdown: text}}
}

func (w *world) send(to channel.Address, text string) error {
	_, err := w.bot.Send(w.Context(), w.post(to, text))
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), discordtest.Token) {
		t.Fatalf("got %v, want an error with %q and without the token", err, words)
	}
}
