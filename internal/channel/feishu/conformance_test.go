package feishu_test

import (
	"net/http"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu/feishutest"
)

func subject(options feishutest.Options) channeltest.Subject {
	return channeltest.Subject{
		NewPlatform: func() channeltest.Platform { return feishutest.New(options) },
		NewChannel:  func(url, secret string, client *http.Client) channel.Channel { return newChannel(url, secret, client) },
		Secret:      feishutest.AppSecret,
		WrongSecret: "feishu-revoked-5Gm1Py0Ue2Ka7Wf4",
		Names:       true, Voice: true,
		CatchesUp: true,
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, subject(feishutest.Options{}))
}

func TestConformanceWithoutCardKit(t *testing.T) {
	t.Parallel()
	without := subject(feishutest.Options{NoCardKit: true})
	without.Skip = map[string]string{"full size fits": "it is slow, and TestConformance measures the same text"}
	channeltest.Run(t, without)
}
