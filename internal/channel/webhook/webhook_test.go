package webhook_test

import (
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/config"
	"errand/internal/test/testkit/memnet"
)

var discardLog = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBot(t *testing.T, bridge http.Handler) channel.Channel {
	return webhook.New(settingsAt("http://bridge.test/errand"), memnet.Serve(t, bridge), discardLog)
}

func newFile(t *testing.T, name, content string) *channel.File {
	file := &channel.File{Name: name, MediaType: "text/plain", Path: filepath.Join(t.TempDir(), "file"), Size: int64(len(content))}
	must(t, os.WriteFile(file.Path, []byte(content), 0o600))
	return file
}

func postToAnn(key, text string) channel.Post {
	return channel.Post{To: channel.Address{Chat: "ann"}, Key: key, Content: channel.Content{Markdown: text}}
}

func TestResponseStatuses(t *testing.T) {
	t.Parallel()
	const unknown, accepted = channel.Reason(-1), channel.Reason(-2)
	for _, test := range []struct {
		status     int
		body, says string
		want       channel.Reason
	}{
		{200, "<html>", "", accepted},
		{202, "", "", accepted},
		{307, "", "check url", channel.Unavailable},
		{400, `{"code":"bad_markup"}`, "400", channel.Unavailable},
		{401, "", "same secret", channel.Unavailable},
		{404, "", "check url", channel.Unavailable},
		{429, "", "429", channel.Unavailable},
		{503, "", "503", channel.Unavailable},
		{410, "", "410", channel.Rejected},
		{413, "", "413", channel.Rejected},
		{422, `{"detail":"no\u001b room ` + stringOfLength(9000) + `","code":"new"}`, `"no\x1b room`, channel.Rejected},
		{422, `{"detail":"bad key sk-` + stringOfLength(300) + `"}`, `"bad key…"`, channel.Rejected},
		{422, `{"code":"bad_markup"}`, "422", channel.BadMarkup},
		{422, `{"code":"draft_gone"}`, "422", channel.BubbleGone},
		{500, "", "500", unknown},
		{504, "", "504", unknown},
	} {
		var calls atomic.Int32
		_, err := newBot(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		})).Send(t.Context(), postToAnn("key", "hello"))
		switch test.want {
		case accepted:
			must(t, err)
		case unknown:
			channeltest.WantUnknown(t, err)
		default:
			if wait := channeltest.WantRefusal(t, err, test.want).RetryAfter; wait != 7*time.Second {
				t.Errorf("%d asks to wait %s", test.status, wait)
			}
		}
		if calls.Load() != 1 || err != nil && (!strings.Contains(err.Error(), test.says) || len(err.Error()) > 500) {
			t.Errorf("%d, after %d calls: %v", test.status, calls.Load(), err)
		}
	}
}

// A bridge may drop duplicates by webhook-id alone, as Standard Webhooks recommends.
func TestOnlyRetriesShareAWebhookID(t *testing.T) {
	t.Parallel()
	ids := make(chan string, 1)
	bot := newBot(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { ids <- r.Header.Get("Webhook-Id") }))
	counts := map[string]int{}
	draft, closing := channel.Frame{Post: postToAnn("key", "same")}, channel.Frame{Post: postToAnn("key", "same"), Done: true}
	keyless := channel.Frame{Post: postToAnn("", "same"), Done: true}
	for _, frame := range []channel.Frame{draft, draft, closing, closing, keyless, keyless} {
		_, err := bot.(channel.Streamer).Stream(t.Context(), frame)
		must(t, err)
		counts[<-ids]++
	}
	if len(counts) != 5 || counts["key"] != 2 {
		t.Errorf("ids: %v", counts)
	}
}

func TestFilesOfEachLength(t *testing.T) {
	t.Parallel()
	bridge := webhooktest.New()
	bridge.Say("ann", "hi")
	bot := newBot(t, bridge)
	for i, content := range []string{"a", "ab", "abc"} {
		post := postToAnn(content, "")
		post.File = newFile(t, `"}}`, content)
		_, err := bot.Send(t.Context(), post)
		must(t, err)
		if file := bridge.Bubbles("ann")[i].File; string(file.Data) != content || file.Name != `"}}` {
			t.Errorf("%q came as %q", content, file)
		}
	}
	shrunk := postToAnn("shrunk", "")
	shrunk.File = newFile(t, "a.txt", "abc")
	shrunk.File.Size++
	_, err := bot.Send(t.Context(), shrunk)
	_ = channeltest.WantRefusal(t, err, channel.Rejected)
}

func TestFetchContactsOnlyTheBridge(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 8)
	fetcher := newBot(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // This handler serves every host name.
		asked <- r.Host + r.URL.Path
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "http://other.test/", http.StatusFound)
		}
		w.Header().Set("Content-Disposition", `attachment; filename="a b.txt"`)
	})).(channel.Fetcher)
	if name, err := fetcher.Fetch(t.Context(), channel.Attachment{Ref: "files/1"}, io.Discard); err != nil || name != "a b.txt" {
		t.Errorf("got %q, %v", name, err)
	}
	for _, ref := range []string{"/moved", "http://other.test/file"} {
		if _, err := fetcher.Fetch(t.Context(), channel.Attachment{Ref: ref}, io.Discard); err == nil {
			t.Errorf("%s was fetched", ref)
		}
	}
	if len(asked) != 2 || <-asked != "bridge.test/files/1" || <-asked != "bridge.test/moved" {
		t.Error("another address was asked for")
	}
}

func TestProbe(t *testing.T) {
	t.Parallel()
	client, settings := memnet.Serve(t, webhooktest.New()), settingsAt("http://bridge.test")
	_, err := webhook.New(settings, client, discardLog).(channel.Prober).Probe(t.Context())
	must(t, err)
	settings.Secret = wrongSecret
	if _, err := webhook.New(settings, client, discardLog).(channel.Prober).Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "same secret") {
		t.Errorf("a wrong secret gave %v", err)
	}
}

func TestDefaultsEnableOnlyText(t *testing.T) {
	t.Parallel()
	bot := webhook.New(*webhook.Defaults(), &http.Client{}, discardLog)
	_, streams := bot.(channel.Streamer)
	if l := bot.Limits(); streams || l.KeyedStreams || l.Buttons != channel.NoButtons || l.MaxFile != 0 || l.KeyTTL == 0 {
		t.Errorf("streams: %t, limits: %+v", streams, l)
	}
}

func TestAccount(t *testing.T) {
	t.Parallel()
	account := func(url, name string) string {
		return webhook.New(webhook.Settings{URL: url, Account: name}, &http.Client{}, discardLog).Account()
	}
	first := account("http://bridge.test/hunter2", "")
	if first != account("https://me:pw@Bridge.test/hunter2/?token=1", "") || strings.Contains(first, "hunter2") {
		t.Errorf("%q depends on a password, or shows one", first)
	}
	if first == account("http://bridge.test/other", "") || first == account("http://bridge.test:81/hunter2", "") {
		t.Errorf("two bridges are both %q", first)
	}
	if account("http://a.test", "irc") != account("http://b.test", "irc") {
		t.Error("a named bridge cannot move")
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		settings webhook.Settings
		want     []string
	}{
		{settingsAt("https://bridge.test"), nil},
		{*webhook.Defaults(), nil}, // Package config reports missing keys.
		{webhook.Settings{Secret: "whsec_hunter22", URL: "ws://a.test", Account: "a\n", MaxSize: 1023, MaxFile: -1}, []string{"secret", "url", "account", "max_size", "max_file"}},
		{webhook.Settings{Secret: config.Secret(stringOfLength(32)), MaxSize: 1<<20 + 1, MaxFile: 50<<20 + 1}, []string{"secret", "max_size", "max_file"}},
	} {
		var keys []string
		test.settings.Check(func(key, problem string) {
			keys = append(keys, key)
			if strings.Contains(problem, "hunter2") {
				t.Errorf("the secret is in %q", problem)
			}
		})
		if !slices.Equal(keys, test.want) {
			t.Errorf("faults in %q, want %q", keys, test.want)
		}
	}
}
