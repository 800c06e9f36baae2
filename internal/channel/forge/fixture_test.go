package forge_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/forge"
	"errand/internal/channel/forge/forgetest"
	"errand/internal/test/testkit/memnet"
)

const (
	mention    = "@" + forgetest.Bot
	hookSecret = "a-secret-for-hooks"
	poll       = 30 * time.Second
)

var discardLog = slog.New(slog.DiscardHandler)

// A fixture is an adapter that polls its fake, on a fake clock.
type fixture struct {
	*testing.T
	kind
	fake    *forgetest.Forge
	client  *http.Client
	channel channel.Channel
	inbox   *channeltest.Listener
	events  eventLog
}

// onFakes runs a test against the fakes of GitHub and GitLab. The test against a real Gitea covers the same.
func onFakes(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, name := range []string{"github", "gitlab"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				f := &fixture{T: t, kind: kinds[name], fake: kinds[name].newFake(), events: make(eventLog, 100)}
				f.client = memnet.Serve(t, f.fake)
				f.channel = f.connect()
				f.inbox = channeltest.Listen(t, f.channel)
				f.inbox.WaitConnected()
				time.Sleep(time.Second)
				test(f)
			})
		})
	}
}

func settings(url string) forge.Settings {
	return forge.Settings{URL: url, Token: forgetest.Token, Repos: []string{"Ann/Shop"}, Poll: poll, Secret: hookSecret}
}

func (f *fixture) connect() channel.Channel {
	ch := f.newChannel(settings("http://forge.test"), f.client, discardLog)
	ch.(channel.EventSource).SetEventReceiver(f.events)
	return ch
}

func (f *fixture) openPull(i forgetest.Issue) (number int, chat string) {
	i.Branch, i.Base = "topic", "main"
	number = f.fake.Open(i)
	return number, fmt.Sprint(forgetest.Repo, f.pullSign, number)
}

func (f *fixture) wantSilence() {
	f.Helper()
	time.Sleep(10 * time.Minute)
	if f.inbox.Unseen() > 0 {
		f.Fatalf("got %+v", f.inbox.NextMessage())
	}
}

// An eventLog is a channel.EventReceiver that wants every event.
type eventLog chan channel.Event

func (eventLog) Wants(string) bool { return true }

func (l eventLog) ReceiveEvent(_ context.Context, e channel.Event) error {
	l <- e
	return nil
}

func (l eventLog) next(t *testing.T) channel.Event {
	t.Helper()
	select {
	case e := <-l:
		return e
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting for an event")
		return channel.Event{}
	}
}

// sendHook posts a payload with the headers that all forges send, and returns the status.
func sendHook(ch channel.Channel, secret, event string, payload []byte) int {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	r, w := httptest.NewRequest(http.MethodPost, "/channels/code", bytes.NewReader(payload)), httptest.NewRecorder()
	if event == "" {
		r.Header.Set("X-Gitlab-Token", secret)
	} else {
		r.Header.Set("X-GitHub-Event", event)
		r.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	ch.(http.Handler).ServeHTTP(w, r)
	return w.Code
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
