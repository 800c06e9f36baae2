package dingtalk_test

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/dingtalk/dingtalktest"
	"errand/internal/test/testkit/outside"
)

// TestVendorSDK checks the fake's framing against DingTalk's own client. The fake holds the adapter to the same.
func TestVendorSDK(t *testing.T) {
	t.Parallel()
	node, modules := outside.Node(t), outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	server := dingtalktest.New()
	url := "http://" + channeltest.Serve(t, server)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, node, "testdata/sdk.mjs", modules, url, dingtalktest.ClientID, dingtalktest.ClientSecret)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + t.TempDir()}, t.Output(), t.Output()
	must(t, cmd.Start())
	server.WaitConnections(t, 1)
	server.Ping()
	server.Say(user, "你好")
	server.Wait(t, user, func(bubbles []channeltest.Bubble) bool { return len(bubbles) == 1 })
	server.Click(user, user, channeltest.Bubble{ID: "card", Buttons: []channel.Button{{Label: "Yes", Value: "yes"}}}, "Yes")
	must(t, cmd.Wait())
	wantTexts(t, server, user, "User 1001 said 你好", "1001 chose yes")
	if n := server.Unacknowledged(); n > 0 {
		t.Errorf("the fake did not accept %d of the SDK's acknowledgements", n)
	}
}
