package discord_test

import (
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
)

func TestPanicEndsOnlyTheConnection(t *testing.T) {
	t.Parallel()
	for trigger, send := range map[string]func(*world){
		"malformed frame": func(w *world) { w.Inject("[") },
		"a click is stored": func(w *world) {
			w.Dispatch("INTERACTION_CREATE", `{"id":"1","type":3,"token":"unknown","channel_id":"2","user":{"id":"3"},"data":{"custom_id":"click"}}`)
			w.hear("click")
		},
	} {
		t.Run(trigger, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.inbox = channeltest.Listen(w.T, discord.New(w.settings, w.client, channeltest.PanicLogger(trigger)))
				w.inbox.WaitConnected()
				send(w)
				channeltest.WantPanicError(w, w.inbox.WaitDisconnect())
				w.inbox.WaitConnected()
				w.hearNoMore()
			})
		})
	}
}
