package discord_test

import (
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
)

func TestPanicEndsOnlyTheConnection(t *testing.T) {
	t.Parallel()
	for trigger, send := range map[string]func(*fixture){
		"malformed frame": func(f *fixture) { f.Inject("[") },
		"a command is stored": func(f *fixture) {
			f.Dispatch("INTERACTION_CREATE", `{"id":"1","type":3,"token":"unknown","channel_id":"2","user":{"id":"3"},"data":{"custom_id":"click"}}`)
			f.wantReceived("click")
		},
	} {
		t.Run(trigger, func(t *testing.T) {
			run(t, func(f *fixture) {
				f.inbox = channeltest.Listen(f.T, discord.New(f.settings, f.client, channeltest.PanicLogger(trigger)))
				f.inbox.WaitConnected()
				send(f)
				channeltest.WantPanicError(f, f.inbox.WaitDisconnect())
				f.inbox.WaitConnected()
				f.wantNoMore()
			})
		})
	}
}

func TestEventThatAlwaysPanicsIsSkipped(t *testing.T) {
	run(t, func(f *fixture) {
		f.inbox = channeltest.Listen(f.T, discord.New(f.settings, f.client, channeltest.PanicLogger("malformed message")))
		f.inbox.WaitConnected()
		f.Dispatch("MESSAGE_CREATE", `{}`)
		f.wantNoMore()
	})
}
