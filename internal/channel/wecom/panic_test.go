package wecom_test

import (
	"testing"
	"testing/synctest"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/test/testkit/memnet"
)

func TestPanicEndsOnlyTheConnection(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		fake := wecomtest.New(wecomtest.Options{})
		settings := wecom.Settings{BotID: wecomtest.BotID, Secret: wecomtest.Secret, URL: "ws://wecom.test"}
		inbox := channeltest.Listen(t, wecom.New(settings, memnet.Serve(t, fake), channeltest.PanicLogger("malformed")))
		inbox.WaitConnected()
		fake.Inject("{")
		channeltest.WantPanicError(t, inbox.WaitDisconnect())
		inbox.WaitConnected()
		if post, m := fake.Say(user, "next"), inbox.NextMessage(); m.ID != post.ID {
			t.Errorf("got %+v", m)
		}
	})
}
