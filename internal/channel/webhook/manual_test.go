package webhook_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/config"
	"errand/internal/test/testkit/outside"
)

// examples returns the manual's code blocks in a language, from one page.
func examples(t *testing.T, name, language string) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile("../../../docs/" + name)
	must(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	return blocks
}

func TestTheManualsShellExample(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"sh", "curl", "openssl", "od"} {
		if _, err := exec.LookPath(program); err != nil {
			outside.Skip(t, "needs %s", program)
		}
	}
	bot := newBot(t, webhooktest.New())
	inbox := channeltest.Listen(t, bot)
	inbox.WaitConnected()
	server := httptest.NewServer(bot.(http.Handler))
	defer server.Close()

	before, after, found := strings.Cut(examples(t, "guides/webhook.md", "sh")[0], "http://127.0.0.1:8700")
	if !found {
		t.Fatal("the example has another address")
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", before+server.URL+after)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "BRIDGE_SECRET=" + webhooktest.Secret}
	if output, err := cmd.CombinedOutput(); err != nil || string(output) != "204\n" {
		t.Fatalf("%v: %s", err, output)
	}
	if m := inbox.NextMessage(); m.Sender != "ann" || m.Text != "Hello" {
		t.Errorf("got %+v", m)
	}
}

func TestTheManualsJSONExamples(t *testing.T) {
	t.Parallel()
	bodies := make(chan []byte, 1)
	bot := newBot(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	inbox := channeltest.Listen(t, bot)
	inbox.WaitConnected()
	blocks := examples(t, "reference/webhook.md", "json")

	wantStatus(t, deliver(bot, signedRequest(blocks[0])), http.StatusNoContent, "")
	want := channel.Message{
		ID: "m-17", Sender: "ann", Text: "What is wrong here?", Quote: "The build failed.",
		ReplyTo:     channel.Address{Chat: "ops", Thread: "t-4", Group: true, Reply: "m-17"},
		Attachments: []channel.Attachment{{Ref: "/files/93", Name: "log.txt", MediaType: "text/plain", Size: 5120}},
	}
	if m := inbox.NextMessage(); !reflect.DeepEqual(m, want) {
		t.Errorf("got %+v", m)
	}

	for i, post := range []channel.Post{
		{To: want.ReplyTo, Key: "k3v9x0c2m7q1b8z4-0", Content: channel.Content{
			Markdown: "May I run `make clean`?", Buttons: []channel.Button{{Label: "Allow", Value: "/allow k3v9x0c2m7q1b8z4-1"}},
		}},
		{To: channel.Address{Chat: "ann"}, Key: "k3v9x0c2m7q1b8z4-2", File: newFile(t, "hello.txt", "hello")},
	} {
		_, err := bot.Send(t.Context(), post)
		must(t, err)
		var example bytes.Buffer
		must(t, json.Compact(&example, []byte(blocks[i+1])))
		if body := <-bodies; !bytes.Equal(body, example.Bytes()) {
			t.Errorf("sent %s\nand the manual has %s", body, &example)
		}
	}
}

func TestManualConfigAndFakeConfigLoad(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "errand.yaml")
	text := strings.ReplaceAll(examples(t, "guides/webhook.md", "yaml")[0], "${BRIDGE_SECRET}", webhooktest.Secret) + "  fake: {agent: echo, " + webhooktest.Keys("bridge.test") + "}\n"
	must(t, os.WriteFile(file, []byte(text), 0o600))
	loaded, err := config.Load(file, config.Kinds{
		Agents:   map[string]func() any{"echo": func() any { return new(struct{}) }},
		Channels: map[string]func() any{"webhook": func() any { return webhook.Defaults() }},
	})
	must(t, err)
	if got := *loaded.Channels["fake"].Settings.(*webhook.Settings); got != settingsAt("http://bridge.test") {
		t.Errorf("got %+v", got)
	}
}
