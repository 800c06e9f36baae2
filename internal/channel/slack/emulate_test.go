package slack_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/test/testkit/outside"
)

// emulatePort is always free, because the test has its own network namespace.
const emulatePort = "4003"

// startEmulate runs the emulator and returns its URL. The emulator has no Socket Mode, so the fake serves
// that. It also lacks users.conversations, so conversations.list is used instead.
func startEmulate(t *testing.T) string {
	fake, emulator := slacktest.New(), httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + emulatePort})
	front := httptest.NewServer(http.HandlerFunc(func(f http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/apps.connections.open", "/link/":
			fake.ServeHTTP(f, r)
			return
		case "/api/users.conversations":
			r.URL.Path = "/api/conversations.list"
		}
		emulator.ServeHTTP(f, r)
	}))
	t.Cleanup(front.Close)

	cmd := exec.CommandContext(t.Context(), outside.Node(t), "testdata/emulate.mjs", outside.NodeModules(t), emulatePort, front.URL)
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, t.Output()
	_, err := cmd.StdinPipe() // closed with this process, however it ends
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return front.URL
}

type emulateResponse struct {
	OK       bool
	TS       string
	UserID   string `json:"user_id"`
	Channels []struct{ ID, Name string }
	Messages []struct {
		TS     string
		Blocks json.RawMessage
		Files  []struct{ ID string }
	}
}

func TestAgainstEmulate(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	base := startEmulate(t)
	call := func(user, method string, pairs ...string) (result emulateResponse) {
		t.Helper()
		form := url.Values{}
		for pair := range slices.Chunk(pairs, 2) {
			form.Set(pair[0], pair[1])
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, base+"/api/"+method, strings.NewReader(form.Encode()))
		must(t, err)
		request.Header.Set("Authorization", "Bearer xoxb-"+user)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		must(t, json.NewDecoder(response.Body).Decode(&result))
		if !result.OK {
			t.Fatalf("emulate refused %s", method)
		}
		return result
	}
	self, person := call("errand", "auth.test").UserID, call("ann", "auth.test").UserID
	channels := call("ann", "conversations.list").Channels
	team := channels[slices.IndexFunc(channels, func(c struct{ ID, Name string }) bool { return c.Name == "team" })].ID
	bot := newBot(base, "xoxb-errand", &http.Client{})
	_, err := bot.Probe(t.Context())
	must(t, err)

	// A post to a person is found again by its metadata.
	post := channel.Post{To: channel.Address{Chat: person}, Key: "key-1", Retry: true, Content: channel.Content{Markdown: "**once**"}}
	first, err := bot.Send(t.Context(), post)
	must(t, err)
	second, err := bot.Send(t.Context(), post)
	must(t, err)
	direct, _, _ := strings.Cut(first.Ref, "/")
	if shown := call("ann", "conversations.history", "channel", direct).Messages; second != first || len(shown) != 1 {
		t.Fatalf("the receipts are %v and %v, and the chat has %d messages", first, second, len(shown))
	}

	// Messages that were written while the bot was offline come from history.
	inbox := channeltest.Listen(t, bot)
	inbox.WaitConnected()
	var question string
	inbox = inbox.Restart(bot, func() {
		must(t, inbox.SetBookmark(fmt.Sprintf("%d.000000", time.Now().Add(-time.Minute).Unix()))) // emulate's clock has whole seconds
		call("ann", "chat.postMessage", "channel", direct, "text", "你好 &amp; 🙂")
		question = call("ann", "chat.postMessage", "channel", team, "text", "<@"+self+"> why?").TS
		call("ann", "chat.postMessage", "channel", team, "thread_ts", question, "text", "<@"+self+"> and how?")
	})
	m := inbox.NextMessage()
	if m.Text != "你好 & 🙂" || m.ReplyTo.Chat != person || m.ReplyTo.Group {
		t.Fatalf("got %+v", m)
	}
	for _, want := range []string{"why?", "and how?"} {
		m = inbox.NextMessage()
		if m.Text != want || m.Ambient || m.ReplyTo.Chat != team || m.ReplyTo.Thread != question {
			t.Fatalf("got %+v, want %q", m, want)
		}
	}

	// Without streams, an answer is posted and edited.
	frame := channel.Frame{Post: channel.Post{To: m.ReplyTo, Key: "key-2", Content: channel.Content{Markdown: "Working on it…"}}}
	receipt, err := bot.Stream(t.Context(), frame)
	must(t, err)
	frame.Ref, frame.Done, frame.Markdown, frame.Buttons = receipt.Ref, true, "**Because.**", []channel.Button{{Label: "Yes", Value: "/allow 1"}}
	_, err = bot.Stream(t.Context(), frame)
	must(t, err)

	document := channeltest.Document
	file := &channel.File{Name: document.Name, MediaType: document.MediaType, Path: filepath.Join(t.TempDir(), "file"), Size: int64(len(document.Data))}
	must(t, os.WriteFile(file.Path, document.Data, 0o600))
	_, err = bot.Send(t.Context(), channel.Post{To: m.ReplyTo, File: file})
	must(t, err)

	thread := call("ann", "conversations.replies", "channel", team, "ts", question).Messages
	if len(thread) != 4 || !bytes.Contains(thread[2].Blocks, []byte("**Because.**")) || !bytes.Contains(thread[2].Blocks, []byte("/allow 1")) || len(thread[3].Files) != 1 {
		t.Fatalf("the thread is %s", thread)
	}
	var data bytes.Buffer
	name, err := bot.Fetch(t.Context(), channel.Attachment{Ref: thread[3].Files[0].ID}, &data)
	must(t, err)
	if name != document.Name || !bytes.Equal(data.Bytes(), document.Data) {
		t.Errorf("the file came back as %q, of %d bytes", name, data.Len())
	}
}
