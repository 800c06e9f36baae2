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
func (f *fixture) ping(to channel.Address) (text, file error) {
	link := channel.NewLink(f.channel, slog.New(slog.DiscardHandler))
	return f.checkNoSecret(link.Ping(f.Context(), channel.Post{To: to})), f.checkNoSecret(link.Ping(f.Context(), channel.Post{To: to, File: new(channel.File)}))
}

// needsNoPing reports whether the adapter's keys make every retry safe for longer than an outage.
func (f *fixture) needsNoPing() bool {
	limits := f.channel.Limits()
	return limits.KeyTTL >= 24*time.Hour && limits.KeyedFiles
}

func testPing(f *fixture) {
	if _, ok := f.channel.(channel.Pinger); !ok && !f.needsNoPing() {
		f.Fatal("the adapter must be a channel.Pinger")
	}
	f.must(errors.Join(f.ping(f.greet())))
	f.wantTexts(user)
	if calls := f.platform.Calls(user); len(calls) > 0 {
		f.Errorf("the pings were taken as messages: %+v", calls)
	}
}

// testServerErrorBurst checks that a 5xx is never reported as a refusal, since the message may be shown, and
// that pings fail for as long as the burst lasts.
func testServerErrorBurst(f *fixture) {
	if f.channel.Limits().SendsOverConnection {
		f.gateway.Fail(Outage{Status: http.StatusBadGateway})
		f.platform.Drop()
		_ = f.checkNoSecret(f.inbox.WaitDisconnect())
		_ = WantRefusal(f, f.send(channel.Address{Chat: user}, "not connected"), channel.Unavailable)
		return
	}
	f.must(f.send(f.greet(), "before"))
	shown := []string{"before"}
	for _, status := range []int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout} {
		for _, applied := range []bool{false, true} {
			to, text := f.greet(), fmt.Sprint(status, " ", applied)
			f.gateway.Fail(Outage{Status: status, Applied: applied})
			err := f.send(to, text)
			WantUnknown(f, err)
			if !channel.IsServerError(err) {
				f.Errorf("HTTP %d gave %v, want a ServerError", status, err)
			}
			if textErr, fileErr := f.ping(to); (textErr == nil || fileErr == nil) && !f.needsNoPing() {
				f.Errorf("during HTTP %d the pings gave %v and %v", status, textErr, fileErr)
			}
			f.gateway.Restore()
			f.must(errors.Join(f.ping(to)))
			if applied {
				shown = append(shown, text)
			}
		}
	}
	f.must(f.send(f.greet(), "after"))
	f.wantTexts(user, append(shown, "after")...)
}
