package channeltest

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"errand/internal/channel"
)

// ping pings the way delivery does, for a text and for a file.
func (b *bench) ping(to channel.Address) (text, file error) {
	link := channel.NewLink(b.channel, slog.New(slog.DiscardHandler))
	return b.discreet(link.Ping(b.Context(), channel.Post{To: to})), b.discreet(link.Ping(b.Context(), channel.Post{To: to, File: new(channel.File)}))
}

// needsNoPing reports whether the adapter's keys make every retry safe for longer than an outage.
func (b *bench) needsNoPing() bool {
	limits := b.channel.Limits()
	return limits.KeyTTL >= 24*time.Hour && limits.KeyedFiles
}

func pingShowsNothing(b *bench) {
	if _, ok := b.channel.(channel.Pinger); !ok && !b.needsNoPing() {
		b.Fatal("the adapter must be a channel.Pinger")
	}
	b.must(errors.Join(b.ping(b.greet())))
	b.wantTexts(user)
	if calls := b.platform.Calls(user); len(calls) > 0 {
		b.Errorf("the pings were taken as messages: %+v", calls)
	}
}

// serverErrorBurst checks that a 5xx is never reported as a refusal, since the message may be shown, and
// that pings fail for as long as the burst lasts.
func serverErrorBurst(b *bench) {
	if b.channel.Limits().SendsOverConnection {
		b.gateway.Fail(Outage{Status: http.StatusBadGateway})
		b.platform.Drop()
		_ = b.discreet(b.inbox.WaitDisconnect())
		to := channel.Address{Chat: user}
		_ = WantRefusal(b, b.send(to, "not connected"), channel.Unavailable)
		pingErr, _ := b.ping(to)
		_ = WantRefusal(b, pingErr, channel.Unavailable)
		return
	}
	b.must(b.send(b.greet(), "before"))
	shown := []string{"before"}
	for _, status := range []int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout} {
		for _, applied := range []bool{false, true} {
			to, text := b.greet(), fmt.Sprint(status, " ", applied)
			b.gateway.Fail(Outage{Status: status, Applied: applied})
			err := b.send(to, text)
			WantUnknown(b, err)
			if _, ok := errors.AsType[*channel.ServerError](err); !ok {
				b.Errorf("HTTP %d gave %v, want a ServerError", status, err)
			}
			if textErr, fileErr := b.ping(to); (textErr == nil || fileErr == nil) && !b.needsNoPing() {
				b.Errorf("during HTTP %d the pings gave %v and %v", status, textErr, fileErr)
			}
			b.gateway.Restore()
			b.must(errors.Join(b.ping(to)))
			if applied {
				shown = append(shown, text)
			}
		}
	}
	b.must(b.send(b.greet(), "after"))
	b.wantTexts(user, append(shown, "after")...)
}
