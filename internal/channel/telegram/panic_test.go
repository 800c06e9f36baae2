package telegram_test

import (
	"testing"
	"testing/synctest"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/test/testkit/memnet"
)

func TestUpdateThatAlwaysPanicsIsSkipped(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		fake := telegramtest.New()
		settings := telegram.Settings{Token: telegramtest.Token, URL: "http://telegram.test"}
		inbox := channeltest.Listen(t, telegram.New(settings, memnet.Serve(t, fake), channeltest.PanicLogger("malformed update")))
		fake.Inject(`{"message_id":"seven"}`)
		fake.Say(user, "next")
		if m := inbox.NextMessage(); m.Text != "next" {
			t.Errorf("got %+v", m)
		}
	})
}
