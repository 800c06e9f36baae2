package telegram

import (
	"encoding/json"
	"log/slog"
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"errand/internal/channel"
)

var testBot = user{ID: 7, IsBot: true, Username: "OurBot"}

const inGroup = `"message_id":5,"chat":{"id":-1,"type":"supergroup"},"from":{"id":2},`

// parseGroupMessage parses a group message with these JSON fields, and clears its id, sender and address.
func parseGroupMessage(t *testing.T, fields string) *channel.Message {
	t.Helper()
	e := parseUpdates([]json.RawMessage{[]byte(`{"update_id":1,"message":{` + inGroup + fields + `}}`)}, testBot, nil)[0]
	if e.err != nil {
		t.Fatalf("%s: %v", fields, e.err)
	}
	if m := e.message; m != nil {
		m.ID, m.Sender, m.ReplyTo = "", "", channel.Address{}
	}
	return e.message
}

func TestWhoIsAddressed(t *testing.T) {
	t.Parallel()
	const toBot = `,"reply_to_message":{"from":{"id":7}}`
	marked := func(text, kind string, offset, length int) string {
		fields, _ := json.Marshal(struct {
			Text     string   `json:"text"`
			Entities []entity `json:"entities"`
		}{text, []entity{{Type: kind, Offset: offset, Length: length}}})
		return string(fields[1 : len(fields)-1])
	}
	for _, test := range []struct {
		fields, text string
		ambient      bool
	}{
		{`"text":"hello"`, "hello", true},
		{`"text":"hello"` + toBot, "hello", false},
		{`"text":"hello","reply_to_message":{"from":{"id":8}}`, "hello", true},
		{`"text":"hello","reply_to_message":{"from":{"id":7},"forum_topic_created":{}}`, "hello", true},
		{marked("@ourbot hello", "mention", 0, 7), "hello", false},
		{marked("🙂 @OurBot hello", "mention", 3, 7), "🙂 hello", false},
		{marked("hi,@OurBot there", "mention", 3, 7), "hi, there", false},
		{marked("@OurBot2 hello", "mention", 0, 8), "@OurBot2 hello", true},
		{marked("@OurBot hello", "code", 0, 7), "@OurBot hello", true},
		{marked("@OurBot", "mention", 1, 7), "@OurBot", true},
		{marked("/new", "bot_command", 0, 4), "/new", false},
		{marked("/allow@ourbot 1", "bot_command", 0, 13), "/allow 1", false},
		{marked("/new@OtherBot", "bot_command", 0, 13), "/new@OtherBot", true},
		{marked("/new@OtherBot", "bot_command", 0, 13) + toBot, "/new@OtherBot", true},
		{marked("try /new", "bot_command", 4, 4), "try /new", true},
		{`"text":"Errand hello","entities":[{"type":"text_mention","offset":0,"length":6,"user":{"id":7}}]`, "hello", false},
		{`"text":"@ann @OurBot /new","entities":[{"type":"mention","length":4},{"type":"mention","offset":5,"length":7},{"type":"bot_command","offset":13,"length":4}]`, "@ann /new", false},
	} {
		if m := parseGroupMessage(t, test.fields); m.Text != test.text || m.Ambient != test.ambient {
			t.Errorf("%s gave %q (ambient: %t)", test.fields, m.Text, m.Ambient)
		}
	}
}

func TestContent(t *testing.T) {
	t.Parallel()
	file := func(a channel.Attachment) *channel.Message {
		return &channel.Message{Attachments: []channel.Attachment{a}}
	}
	for fields, want := range map[string]*channel.Message{
		`"photo":[{"file_id":"b","width":800,"height":600,"file_size":9},{"file_id":"a","width":90,"height":60}]`: file(channel.Attachment{Ref: "b", MediaType: "image/jpeg", Size: 9}),

		`"voice":{"file_id":"v"}`:      file(channel.Attachment{Ref: "v", MediaType: "audio/ogg", Voice: true}),
		`"video":{"file_id":"v"}`:      file(channel.Attachment{Ref: "v", MediaType: "video/mp4"}),
		`"video_note":{"file_id":"v"}`: file(channel.Attachment{Ref: "v", MediaType: "video/mp4"}),

		`"audio":{"file_id":"a","file_name":"a.mp3","mime_type":"audio/mpeg"}`: file(channel.Attachment{Ref: "a", Name: "a.mp3", MediaType: "audio/mpeg"}),
		`"animation":{"file_id":"g"},"document":{"file_id":"g"}`:               file(channel.Attachment{Ref: "g"}),

		`"story":{}`: {Unsupported: "story"},
		`"sticker":{"file_id":"s","emoji":"👍"}`:                                    {Text: "[Sticker: 👍]"},
		`"location":{"latitude":52.5,"longitude":13.4},"venue":{"title":"Office"}`: {Text: "[Location: Office; latitude 52.5, longitude 13.4]"},
		`"contact":{"first_name":"Eve","phone_number":"+1555"}`:                    {Text: "[Contact: Eve; +1555]"},
		`"poll":{"question":"When?","options":[{"text":"Now"},{"text":"Later"}]}`:  {Text: "[Poll: When?; Now; Later]"},

		`"text":"🙂 this not that","entities":[{"type":"text_link","offset":3,"length":4,"url":"https://a.test"},{"type":"strikethrough","offset":8,"length":3}]`: {Text: "🙂 [this](https://a.test) ~~not~~ that"},
		`"text":"a := 1","entities":[{"type":"pre","length":6,"language":"go"}]`:                                                                                 {Text: "```go\na := 1\n```"},
		`"text":"/allow","entities":[{"type":"pre","length":6}]`:                                                                                                 {Text: "/allow"},

		`"text":"hi","reply_to_message":{"from":{"id":3,"first_name":"Eve"},"voice":{"file_id":"v"}}`: {
			Text: "hi", QuoteAuthor: "Eve", Attachments: []channel.Attachment{{Ref: "v", MediaType: "audio/ogg", Voice: true, Quoted: true}},
		},
		`"from":{"id":3,"is_bot":true},"text":"hi"`: nil,

		`"pinned_message":{},"reply_to_message":{"text":"pinned"}`:                        nil,
		`"text":"hi","reply_to_message":{"text":"one two"},"quote":{"text":"two"}`:        {Text: "hi", Quote: "two"},
		`"text":"hi","reply_to_message":{"caption":"it","document":{"file_id":"d"}}`:      {Text: "hi", Quote: "it", Attachments: []channel.Attachment{{Ref: "d"}}},
		`"text":"hi","external_reply":{"document":{"file_id":"d"}},"quote":{"text":"it"}`: {Text: "hi", Quote: "it", Attachments: []channel.Attachment{{Ref: "d"}}},
	} {
		if want != nil {
			want.Ambient = true
		}
		if got := parseGroupMessage(t, fields); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v", fields, got)
		}
	}
}

func FuzzUpdates(f *testing.F) {
	f.Add(`[{"update_id":1,"message":{` + inGroup + `"text":"🙂 @OurBot","entities":[{"type":"mention","offset":3,"length":7}]}}]`)
	f.Add(`[{"update_id":1,"message":{` + inGroup + `"media_group_id":"a","photo":[{"file_id":"p"}],"reply_to_message":{"voice":{}}}},null,7]`)
	f.Add(`[{"update_id":1,"callback_query":{"id":"1","from":{"id":2},"data":"d","message":{"chat":{"id":2},"date":0}}}]`)
	c := &Channel{log: slog.New(slog.DiscardHandler)}
	f.Fuzz(func(t *testing.T, result string) {
		var updates []json.RawMessage
		if json.Unmarshal([]byte(result), &updates) != nil {
			return
		}
		// With a nil logger, a panic is not skipped and fails the test.
		ready := new(albumTracker).ready(parseUpdates(updates, testBot, nil), time.Now().Add(time.Hour))
		if len(updates) > 0 && len(ready) == 0 {
			t.Error("the updates are held back for ever")
		}
		for _, m := range c.makeBatch(ready).messages {
			if m.ID == "" || m.Sender == "0" || m.ReplyTo.Chat == "0" || m.Ambient && !m.ReplyTo.Group || !utf8.ValidString(m.Text) {
				t.Errorf("got %+v", m)
			}
		}
	})
}

func TestEditsThatAreNotPassedOn(t *testing.T) {
	t.Parallel()
	for _, fields := range []string{`"location":{},"date":1,"edit_date":2`, `"text":"old","date":1,"edit_date":90000`} {
		if e := parseUpdates([]json.RawMessage{[]byte(`{"update_id":1,"edited_message":{` + inGroup + fields + `}}`)}, testBot, nil)[0]; e != (event{offset: 2}) {
			t.Errorf("%s gave %+v", fields, e)
		}
	}
}

func TestForwarded(t *testing.T) {
	t.Parallel()
	for origin, author := range map[string]string{
		`"forward_origin":{"type":"user","sender_user":{"id":9,"first_name":"Eve","last_name":"Lee"}}`: "Eve Lee",
		`"forward_origin":{"type":"user","sender_user":{"id":9}}`:                                      "9",
		`"forward_origin":{"type":"hidden_user","sender_user_name":"Eve"}`:                             "Eve",
		`"forward_origin":{"type":"chat","sender_chat":{"id":-9,"title":"Team"}}`:                      "Team",
		`"forward_origin":{"type":"channel","chat":{"id":-9,"title":"News"}}`:                          "News",
		`"forward_origin":{"type":"something new"}`:                                                    "",
		`"forward_date":1,"forward_from":{"id":9,"first_name":"Eve"}`:                                  "Eve",
		`"forward_date":1,"forward_sender_name":"Eve"`:                                                 "Eve",
		`"forward_from_chat":{"id":-9,"title":"News"}`:                                                 "News",
		`"forward_date":1`: "",
	} {
		for _, content := range []string{`"text":"/new"`, `"caption":"/new","photo":[{"file_id":"p"}]`} {
			if m := parseGroupMessage(t, content+","+origin); m.Text != "/new" || m.Forwarded == nil || m.Forwarded.Author != author {
				t.Errorf("%s,%s gives %+v, want a forward from %q", content, origin, m, author)
			}
		}
		if m := parseGroupMessage(t, `"text":"/new","reply_to_message":{"text":"x",`+origin+`}`); m.Forwarded != nil {
			t.Errorf("a reply to a forwarded message is marked as forwarded: %s", origin)
		}
	}
}

func TestAlbumWithAForwardedPartIsForwarded(t *testing.T) {
	t.Parallel()
	album := parseGroupMessage(t, `"photo":[{"file_id":"a"}]`)
	mergeAlbumPart(album, parseGroupMessage(t, `"caption":"/new","photo":[{"file_id":"b"}],"forward_origin":{"sender_user_name":"Eve"}`))
	if album.Forwarded == nil || album.Forwarded.Author != "Eve" {
		t.Errorf("got %+v", album)
	}
}
