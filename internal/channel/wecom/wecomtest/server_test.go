package wecomtest_test

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/test/testkit/memnet"
	"errand/internal/test/testkit/outside"
)

func TestTencentSDK(t *testing.T) {
	t.Parallel()
	node, modules := outside.Node(t), outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	server := wecomtest.New(wecomtest.Options{QueueWhileOffline: true})
	url := "ws://" + channeltest.Serve(t, server)
	picture := &channeltest.File{Name: "图.png", MediaType: "image/png", Data: channeltest.Document.Data}
	server.Post(channeltest.Post{User: "1001", Text: "你好", File: picture})

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, node, "testdata/sdk.mjs", modules, url, wecomtest.BotID, wecomtest.Secret)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	bubbles := server.Wait(t, "1001", func(bubbles []channeltest.Bubble) bool { return len(bubbles) == 4 })
	server.Click("1001", "1001", bubbles[3], "Yes")
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	const want = `[{"You said 你好" open=false frames=2} {"**Pushed**" open=false frames=1} {"" open=false frames=1} {"You chose yes" open=false frames=2}]`
	if got := fmt.Sprint(server.Bubbles("1001")); got != want {
		t.Errorf("the chat shows %s, want %s", got, want)
	}
	if file := bubbles[2].File; file.Name != picture.Name || !bytes.Equal(file.Data, picture.Data) {
		t.Errorf("the picture came back as %d bytes named %q", len(file.Data), file.Name)
	}
}

// TestStrictness checks that the fake catches the mistakes of a careless client. The adapter's tests rely on
// that.
func TestStrictness(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := wecomtest.New(wecomtest.Options{})
		conn, _, err := websocket.Dial(t.Context(), "ws://wecom.test", &websocket.DialOptions{HTTPClient: memnet.Serve(t, server)})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.CloseNow() }()
		var last struct {
			ErrCode int
			Headers struct {
				ReqID string `json:"req_id"`
			}
		}
		read := func(want int) {
			t.Helper()
			last.ErrCode = 0 // a callback has none
			if err := wsjson.Read(t.Context(), conn, &last); err != nil || last.ErrCode != want {
				t.Fatalf("got code %d, %v; want %d", last.ErrCode, err, want)
			}
		}
		write := func(cmd, body string) {
			frame := fmt.Sprintf(`{"cmd":%q,"headers":{"req_id":%q},"body":{%s}}`, cmd, last.Headers.ReqID, body)
			_ = conn.Write(t.Context(), websocket.MessageText, []byte(frame))
		}
		stream := func(content string, finish bool) {
			write("aibot_respond_msg", fmt.Sprintf(`"msgtype":"stream","stream":{"id":"s","content":%q,"finish":%t}`, content, finish))
		}

		last.Headers.ReqID = "ours"
		write("ping", "")
		read(846609)
		write("aibot_subscribe", fmt.Sprintf(`"bot_id":%q,"secret":%q`, wecomtest.BotID, wecomtest.Secret))
		read(0)
		write("aibot_send_msg", `"chatid":"1001","msgtype":"markdown","markdown":{"content":"to a stranger"}`)
		read(846607)
		server.Say("1001", "hello")
		read(0)

		server.Intercept(channeltest.Once(channeltest.Fault{Delay: time.Second}, nil))
		stream("<@all> `<think>`", false)
		stream("collides", false)
		read(6000)
		read(0)
		stream(strings.Repeat("字", 6827), false)
		read(40058)
		for _, final := range []string{" ", "<@all> `<think>`", "final", "after the seal"} {
			stream(final, true)
			read(0)
		}
		bubble := server.Bubbles("1001")[0]
		if bubble.Text != "final" || len(bubble.Frames) != 2 || !slices.Equal(bubble.Frames[0].Triggered, []string{"<@all"}) {
			t.Errorf("frames = %+v", bubble.Frames)
		}
	})
}
