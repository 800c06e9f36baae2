package feishu_test

import (
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu"
	"errand/internal/channel/feishu/feishutest"
)

func TestPanicEndsOnlyTheConnection(t *testing.T) {
	t.Parallel()
	for trigger, send := range map[string]func(*fixture, *channeltest.Listener){
		"not stored yet": func(f *fixture, inbox *channeltest.Listener) {
			inbox.Failing.Store(true)
			f.fake.Say(user, "kept")
		},
		"goes on without": func(f *fixture, _ *channeltest.Listener) {
			f.fake.PostReply(channeltest.Post{User: user, Text: "kept"}, "om_unknown")
		},
	} {
		t.Run(trigger, func(t *testing.T) {
			run(t, feishutest.Options{}, func(f *fixture) {
				settings := feishu.Settings{AppID: feishutest.AppID, AppSecret: feishutest.AppSecret, URL: fakeURL}
				f.bot = feishu.New(settings, f.client, channeltest.PanicLogger(trigger))
				inbox := f.listen()
				send(f, inbox)
				channeltest.WantPanicError(f, inbox.WaitDisconnect())
				inbox.Failing.Store(false)
				inbox.WaitConnected()
				if m := inbox.NextMessage(); m.Text != "kept" {
					f.Errorf("got %+v", m)
				}
			})
		})
	}
}
