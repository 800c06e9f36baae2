package slack

import (
	"strings"
	"testing"
)

func TestPlainText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"<@UBOT> a &lt;b&gt; &amp;amp; c":                 "a <b> &amp; c",
		"hey <@UBOT|errand> ask <@U2> or <@U3|cy>":        "hey ask @U2 or @cy",
		"<#C1|general> <#C2|> <!here> <!subteam^S1|@ops>": "#general #C2 @here @ops",
		"<!date^1392734382^{date}|Feb 18>":                "Feb 18",
		"<https://a.test/?x=1&amp;y=2>":                   "https://a.test/?x=1&y=2",
		"run <http://main.py|main.py>":                    "run main.py",
		"<mailto:a@b.test|a@b.test>":                      "a@b.test",
		"<https://a.test|the docs>":                       "the docs (https://a.test)",
		"<@UBOT>\n```\n  indented\n```":                   "```\n  indented\n```",
		"&lt;@UBOT&gt; <> <unclosed":                      "<@UBOT>  <unclosed",
	} {
		if got := plainText(text, "UBOT"); got != want {
			t.Errorf("plainText(%q) = %q, want %q", text, got, want)
		}
	}
}

const alert = `{"user": "U9", "bot_id": "B9", "ts": "1.000000", "text": "summary", "blocks": [
	{"type": "header", "text": {"type": "plain_text", "text": "Disk <full>"}},
	{"type": "section", "text": {"type": "mrkdwn", "text": "on <https://a.test|db1> &amp; db2"}, "fields": [{"type": "mrkdwn", "text": "97%"}]},
	{"type": "rich_text", "elements": [
		{"type": "rich_text_section", "elements": [{"type": "text", "text": "See "}, {"type": "link", "url": "https://b.test"}]},
		{"type": "rich_text_list", "style": "bullet", "elements": [{"elements": [{"text": "one"}]}, {"elements": [{"text": "two"}]}]}]},
	{"type": "table", "rows": [[{"type": "raw_text", "text": "a"}, {"type": "raw_text", "text": "b"}]]},
	{"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Mute"}}]}],
	"attachments": [{"title": "Since", "text": "09:00"}, {"fallback": "a graph"}]}`

func TestFullTextOfAppMessage(t *testing.T) {
	t.Parallel()
	const want = "Disk <full>\non db1 (https://a.test) & db2\n97%\nSee https://b.test\none\ntwo\n\na | b\nSince\n09:00\na graph"
	var m message
	if err := decodeJSON([]byte(alert), &m); err != nil || m.fullText("UBOT") != want {
		t.Errorf("got %q, %v", m.fullText("UBOT"), err)
	}
}

func FuzzPlainText(f *testing.F) {
	f.Add("<@UBOT> <https://a.test|a &amp; b> <!here> <")
	f.Fuzz(func(t *testing.T, text string) {
		if got := plainText(text, "UBOT"); len(got) > len(text) {
			t.Errorf("plainText(%q) grew to %q", text, got)
		}
		if got := plainText(escaper.Replace(text), "UBOT"); got != strings.TrimSpace(text) {
			t.Errorf("%q was typed, and %q read", text, got)
		}
	})
}

func FuzzEnvelope(f *testing.F) {
	f.Add(`{"type": "events_api", "payload": {"event": {"type": "message", "channel": "C1", "user": "U1", "ts": "2.000000", "thread_ts": "1.000000"}}}`)
	f.Add(`{"type": "interactive", "payload": {"type": "block_actions", "user": {"id": "U1"}, "channel": {"id": "D1"}, "actions": [{"value": "v"}]}}`)
	f.Add(`{"type": "events_api", "payload": {"event": ` + strings.Replace(alert, "{", `{"type": "message", "channel": "C1",`, 1) + `}}`)
	self := &botInfo{User: "UBOT", Team: "T1"}
	f.Fuzz(func(t *testing.T, frame string) {
		var e envelope
		if decodeJSON([]byte(frame), &e) != nil {
			return
		}
		if text := e.Payload.Event.fullText(self.User); len(text) > 3*len(frame) { // an invalid byte becomes three
			t.Errorf("%d bytes of text came from %d", len(text), len(frame))
		}
		if m := e.message(); m != nil && m.isFromPerson(self.User) {
			if out := m.toMessage(self); out.ID == "" || out.Sender == "" || out.ReplyTo.Chat == "" || out.ReplyTo.Group && out.ReplyTo.Thread == "" {
				t.Errorf("a message came as %+v", out)
			}
		}
		if c := e.click(); c != nil {
			if out := c.toMessage(self); out.Text == "" || out.Sender == "" || out.ReplyTo.Chat == "" {
				t.Errorf("a click came as %+v", out)
			}
		}
	})
}

func FuzzParseTimestamp(f *testing.F) {
	f.Add("1700000000.000100")
	f.Fuzz(func(t *testing.T, ts string) {
		if at := parseTimestamp(ts); !at.IsZero() && !parseTimestamp(formatTimestamp(at)).Equal(at) {
			t.Errorf("%q is %s, whose stamp is %q", ts, at, formatTimestamp(at))
		}
	})
}
