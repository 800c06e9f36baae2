package wecom_test

import (
	"testing"

	"errand/internal/channel/wecom/wecomtest"
)

func TestContent(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		const (
			inGroup = `"chattype":"group","chatid":"g",`
			picture = `{"msgtype":"image","image":{"url":"u","aeskey":"k"}}`
		)
		text := func(s string) string { return `"msgtype":"text","text":{"content":"` + s + `"}` }
		mixed := func(items string) string { return `"msgtype":"mixed","mixed":{"msg_item":[` + items + `]}` }
		type read struct {
			text, quote, unsupported string
			files                    int
		}
		for body, want := range map[string]read{
			`"msgtype":"voice","voice":{"content":"spoken"}`: {text: "spoken"},
			`"msgtype":"voice","voice":{"content":""}`:       {unsupported: "voice"},
			`"msgtype":"video","video":{"url":"u"}`:          {files: 1},
			`"msgtype":"file"`:                               {unsupported: "file"},
			`"msgtype":"location"`:                           {unsupported: "location"},
			text("@Li said so"):                              {text: "@Li said so"},
			inGroup + text(`@助手\u2005ask @Li`):               {text: "ask @Li"},
			inGroup + text("@Bot"):                           {text: "@Bot"},

			inGroup + mixed(picture+",{"+text("@Bot")+"}"):                               {files: 1},
			mixed("{" + text("a") + "}," + picture + ",{" + text("b") + "}," + picture):  {text: "a\nb", files: 2},
			text("why?") + `,"quote":{` + mixed("{"+text("@Li look")+"},"+picture) + "}": {text: "why?", quote: "@Li look", files: 1},
			text("why?") + `,"quote":{"msgtype":"location"}`:                             {text: "why?"},
		} {
			f.Inject(`{"cmd":"aibot_msg_callback","headers":{"req_id":"r"},"body":{"msgid":"m","from":{"userid":"u"},` + body + `}}`)
			if m := f.inbox.NextMessage(); (read{m.Text + m.Heard, m.Quote, m.Unsupported, len(m.Attachments)}) != want || m.ReplyTo.Reply != "r" {
				t.Errorf("%s gave %+v", body, m)
			}
		}
	})
}
