package wecom

import (
	"log/slog"
	"net/http"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
)

// maxContentBytes is the size of the largest message, in bytes.
const maxContentBytes = 20480

// A bot holds the state that both modes need.
type bot struct {
	settings   Settings
	httpClient channel.HTTPClient
	log        *slog.Logger
	queue      *queue.Queue // outlives each call of Listen
}

func newBot(settings Settings, client *http.Client, log *slog.Logger) bot {
	return bot{settings, channel.NewHTTPClient("WeCom", client), log, queue.New("WeCom", log)}
}

// Account implements channel.Channel.
func (b *bot) Account() string { return "wecom:" + b.settings.BotID }

var commonLimits = channel.Limits{
	MaxSize: maxContentBytes,
	Size:    renderedSize,
	Rates: []channel.Rate{
		{Count: 30, Per: time.Minute, Scope: channel.PerChat},
		{Count: 1000, Per: time.Hour, Scope: channel.PerChat},
	},
	FrameInterval:      400 * time.Millisecond,
	GroupFrameInterval: 400 * time.Millisecond,
	StreamTTL:          5 * time.Minute, // WeCom allows six minutes.
	KeyedStreams:       true,
	StreamsNeedReply:   true,
}
