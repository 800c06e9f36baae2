package telegram_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/config"
	"errand/internal/test/testkit/outside"
)

func TestAgainstCrabline(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	server := telegramtest.StartCrabline(t)
	bot := telegram.New(telegram.Settings{Token: config.Secret(server.Token), URL: server.URL}, &http.Client{}, slog.Default())

	server.Say(t, user, "while down")
	inbox := channeltest.Listen(t, bot)
	first := inbox.NextMessage()
	inbox.Failing.Store(true)
	server.Say(t, user, "你好 🙂")
	inbox.NextFailedBatch()
	inbox.Failing.Store(false)
	second := inbox.NextMessage() // This message is delivered again, and the first is not.
	if first.Text != "while down" || second.Text != "你好 🙂" || second.Sender != user || second.ReplyTo.Group {
		t.Fatalf("got %+v and %+v", first, second)
	}

	frame := channel.Frame{Post: channel.Post{To: second.ReplyTo, Key: "key"}}
	for _, frame.Markdown = range []string{"Working", "🙂 **bold** [link](https://example.test) @name\n\n```go\ncode"} {
		receipt, err := bot.Stream(t.Context(), frame)
		must(t, err)
		frame.Ref = receipt.Ref
	}
	sent := server.WaitSent(t, user, func(call channeltest.Call) bool { return call.Bubble != "" })
	if len(sent) != 2 || sent[1].Bubble != frame.Ref || !strings.HasPrefix(sent[1].Text, "🙂 bold link @name") {
		t.Errorf("crabline took %+v", sent)
	}

	_, err := bot.Send(t.Context(), channel.Post{To: second.ReplyTo, Content: channel.Content{Markdown: strings.Repeat("🙂", 2048)}})
	must(t, err)
	_, err = bot.Send(t.Context(), channel.Post{To: second.ReplyTo, Content: channel.Content{Markdown: strings.Repeat("x", 4097)}})
	_ = channeltest.WantRefusal(t, err, channel.Rejected)

	question := channel.Content{Markdown: "May I?", Buttons: []channel.Button{{Label: "Allow", Value: "/allow 1"}}}
	for _, post := range []channel.Post{{Content: question}, {File: writeFile(t, channeltest.Picture)}, {File: writeFile(t, channeltest.Document)}} {
		post.To = second.ReplyTo
		_, err = bot.Send(t.Context(), post)
		must(t, err)
	}
	sent = server.WaitSent(t, user, func(call channeltest.Call) bool { return strings.HasSuffix(call.Text, ".pdf") })
	if name := sent[len(sent)-1].Text; name != channeltest.Document.Name {
		t.Errorf("crabline took a document named %q", name)
	}
	_, err = bot.Probe(t.Context())
	must(t, err)
}
