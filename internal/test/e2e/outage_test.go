package e2e

import (
	"net/http"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram/telegramtest"
)

func TestOutageDegradesHealthAndLosesNoAnswer(t *testing.T) {
	t.Parallel()
	telegram := telegramtest.New()
	gateway := channeltest.NewGateway(telegram)
	chat := chatPlatform{telegram, t, telegramtest.Keys(gateway.Serve(t))}
	f := newFixture(t, chat.channelConfig("agent: echo"))
	srv := f.serveHealthy()

	// Only sends fail, so the channel stays connected.
	telegram.Intercept(func(channeltest.Call) channeltest.Fault { return channeltest.Refuse(channel.Unavailable, 0) })
	gateway.Fail(channeltest.Outage{Status: http.StatusBadGateway, CallsOnly: true})
	chat.Say(userAlice, "hello")
	srv.awaitHealth("degraded")
	wantContains(t, srv.status().Channels[0].Problem, "messages are stuck", "HTTP 502")

	gateway.Restore()
	telegram.Intercept(nil)
	srv.awaitDelivered(srv.awaitRuns(1)...)
	chat.wantChat(userAlice, "hello")
	srv.awaitHealth("ok")
}
