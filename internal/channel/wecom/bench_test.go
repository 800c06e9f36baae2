package wecom

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

func BenchmarkCallback(b *testing.B) {
	c := newChannel(Settings{}, &http.Client{}, slog.Default())
	frame := []byte(`{"cmd":"aibot_msg_callback","headers":{"req_id":"callback_1"},"body":{"msgid":"msg1","aibotid":"bot",` +
		`"chattype":"single","create_time":1798182235,"from":{"userid":"user1"},"msgtype":"text","text":{"content":"What changed today?"}}}`)
	for b.Loop() {
		if err := c.handleFrame(nil, frame); err != nil {
			b.Fatal(err)
		}
		_ = c.queue.Flush(b.Context(), channeltest.ReceiverFunc(func([]channel.Message) error { return nil }))
	}
}

func BenchmarkSizeAndRender(b *testing.B) {
	content := channel.Content{Markdown: strings.Repeat("An answer of ordinary words. ", 70)}
	b.SetBytes(int64(len(content.Markdown)))
	for b.Loop() {
		renderedSize(content.Markdown)
		render(content)
	}
}
