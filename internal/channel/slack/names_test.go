package slack_test

import (
	"testing"

	"errand/internal/channel/channeltest"
)

func TestPeopleAppearByName(t *testing.T) {
	runConnected(t, func(f *fixture) {
		for _, ts := range []string{"900000001.000001", "900000002.000001"} {
			f.Deliver("events_api", `{"event": {"type": "message", "channel": "D1001", "user": "1001", "ts": "`+ts+`", "text": "ask <@U7>"}}`)
			f.wantReceived("ask @" + channeltest.NameOf("U7"))
		}
		f.wantCount("users.info", 1)
		f.Revoke("users:read")
		if m := f.mention("1002", "", "hello"); m.SenderName != "" || m.Text != "hello" {
			f.Errorf("got %+v", m)
		}
	})
}

func TestVoiceMessageAndTable(t *testing.T) {
	runConnected(t, func(f *fixture) {
		receive := func(fields string) (text, heard string, files int) {
			f.Deliver("events_api", `{"event": {"type": "message", "channel": "D1001", "user": "1001", "ts": "900000001.000001", `+fields+`}}`)
			m := f.inbox.NextMessage()
			return m.Text, m.Heard, len(m.Attachments)
		}
		const clip = `"files": [{"id": "F1", "subtype": "slack_audio", "transcription": {"preview": {"content": "call me", "has_more": `
		if _, heard, files := receive(clip + `false}}}]`); heard != "call me" || files != 0 {
			f.Errorf("a whole transcript gave %q and %d files", heard, files)
		}
		if _, heard, files := receive(clip + `true}}}]`); heard != "" || files != 1 {
			f.Errorf("the start of a transcript gave %q and %d files", heard, files)
		}
		if text, _, _ := receive(`"text": "sum", "attachments": [{"blocks": [{"type": "table", "rows": [[{"text": "1"}, {"text": "2"}]]}]}]`); text != "sum\n1 | 2" {
			f.Errorf("a table gave %q", text)
		}
	})
}
