package feishu_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu"
	"errand/internal/config"
	"errand/internal/test/testkit/outside"
)

func TestAgainstCrabline(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	server := crabline{channeltest.StartCrabline(t, "Feishu")}
	bot := feishu.New(feishu.Settings{AppID: server.AppID, AppSecret: config.Secret(server.AppSecret), URL: server.BaseURL}, &http.Client{}, slog.Default())
	inbox := channeltest.Listen(t, bot)
	server.await("websocket.pong")

	server.say(`"chatId": "oc_direct", "text": "你好 🙂", "fragments": 5, "fragmentOrder": [3, 0, 4, 2, 1]`)
	alone := inbox.NextMessage()
	if ack := server.await("sdk.ack"); ack.Code != http.StatusOK || alone.Text != "你好 🙂" || alone.ReplyTo.Chat != "ou_ann" {
		t.Fatalf("got %+v, acknowledged with %d", alone, ack.Code)
	}
	server.say(`"chatId": "oc_team", "chatType": "group", "text": "among ourselves"`)
	inGroup := inbox.NextMessage()
	if !inGroup.Ambient || inGroup.ReplyTo.Chat != "oc_team" {
		t.Fatalf("got %+v", inGroup)
	}

	// It has neither CardKit nor cards in JSON 2.0. After this refusal, delivery uses Send.
	post := channel.Post{To: alone.ReplyTo, Key: "key", Content: channel.Content{Markdown: "**an answer**"}}
	_, err := bot.Stream(t.Context(), channel.Frame{Post: post})
	_ = channeltest.WantRefusal(t, err, channel.Rejected)
	for _, want := range []struct {
		to           channel.Address
		chat, parent string
	}{{alone.ReplyTo, "oc_direct", ""}, {inGroup.ReplyTo, "oc_team", inGroup.ID}, {channel.Address{Chat: "oc_team"}, "oc_team", ""}} {
		post.To = want.to
		_, err = bot.Send(t.Context(), post)
		must(t, err)
		if m := server.await("outbound.accepted").Message; m.Chat != want.chat || m.Parent != want.parent || !strings.Contains(m.Body.Content, post.Markdown) {
			t.Errorf("for %+v crabline took %+v", want.to, m)
		}
	}
}

type crabline struct{ *channeltest.Crabline }

type crablineStep struct {
	Stage   string
	Code    int
	Message struct {
		Chat   string `json:"chat_id"`
		Parent string `json:"parent_id"`
		Body   struct{ Content string }
	}
}

func (c crabline) await(stage string) crablineStep {
	for {
		var event struct{ Body crablineStep }
		c.NextEvent(&event)
		if event.Body.Stage == stage {
			return event.Body
		}
	}
}

func (c crabline) say(fields string) { c.Inbound(`{"senderId": "ou_ann", ` + fields + `}`) }
