package feishu

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
)

func FuzzFrame(f *testing.F) {
	f.Add(frame{methodData, []header{{"type", "event"}, {"sum", ""}}, []byte("{}"), appendVarint(appendBytes(nil, 9, "log"), fieldSeqID, 1<<63)}.marshal())
	f.Add([]byte("\x51unknown8\x5dfour\x60\x01\x08\x07"))
	f.Add([]byte("\x42\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := parseFrame(data)
		if err != nil {
			return
		}
		again, err := parseFrame(parsed.marshal())
		if err != nil || fmt.Sprint(again) != fmt.Sprint(parsed) {
			t.Errorf("%+v came back as %+v, %v", parsed, again, err)
		}
	})
}

func fragment(id string, sum, seq int, payload []byte) frame {
	return frame{headers: []header{{"message_id", id}, {"sum", strconv.Itoa(sum)}, {"seq", strconv.Itoa(seq)}}, payload: payload}
}

// FuzzFragments reads each group of three bytes as a fragment: an event id, a fragment count and an index.
func FuzzFragments(f *testing.F) {
	f.Add([]byte{1, 3, 2, 2, 2, 0, 1, 3, 0, 1, 3, 0, 2, 2, 1, 1, 3, 1, 1, 2, 7, 1, 2, 255})
	f.Fuzz(func(t *testing.T, script []byte) {
		var j assembler
		for step := range slices.Chunk(script[:len(script)/3*3], 3) {
			id, sum, seq := step[0], int(step[1]), int(int8(step[2]))
			payload, whole, _ := j.add(fragment(strconv.Itoa(int(id)), sum, seq, []byte{id, byte(seq)}))
			var want []byte
			for i := range sum {
				want = append(want, id, byte(i))
			}
			if whole && sum > 1 && !bytes.Equal(payload, want) || j.count > maxFragments || j.bytes != 2*j.count {
				t.Fatalf("got %v, want %v, with %d bytes in %d fragments left", payload, want, j.bytes, j.count)
			}
		}
	})
}

func TestFragmentsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j assembler
		for i := range maxFragments + 1 {
			if _, _, err := j.add(fragment(strconv.Itoa(i), 1<<30, 0, nil)); errors.Is(err, errTooManyFragments) != (i == maxFragments) {
				t.Fatalf("fragment %d gave %v", i, err)
			}
		}
		_, _, _ = j.add(fragment("large", 2, 0, make([]byte, maxFrameBytes)))
		if _, _, err := j.add(fragment("large", 2, 1, []byte{0})); !errors.Is(err, errTooManyFragments) {
			t.Errorf("got %v", err)
		}
		_, _, _ = j.add(fragment("slow", 2, 0, nil))
		time.Sleep(fragmentTimeout + 1)
		if _, whole, _ := j.add(fragment("slow", 2, 1, nil)); whole {
			t.Error("a stale fragment was used")
		}
	})
}

const testBot = "ou_bot"

func messageEvent(senderType, kind, content string) []byte {
	return fmt.Appendf(nil, `{"schema":"2.0","header":{"event_id":"e1","event_type":"im.message.receive_v1"},"event":{
		"sender":{"sender_id":{"open_id":"ou_ann"},"sender_type":%q},
		"message":{"message_id":"om_1","chat_id":"oc_1","chat_type":"group","thread_id":"omt_1","message_type":%q,"content":%s,"mentions":[
			{"key":"@_user_1","id":{"open_id":"ou_bot"},"name":"Errand"},{"key":"@_user_10","id":{"open_id":"ou_li"},"name":"李雷"}]}}}`,
		senderType, kind, channel.EncodeJSON(content))
}

var contents = []struct {
	kind, content string
	want          channel.Message
}{
	{"text", `{"text":"@_user_1 ask @_user_10, or @_all"}`, channel.Message{Text: "ask @李雷, or @all"}},
	{"text", `{"text":"@_user_1"}`, channel.Message{}},
	{"audio", `{"file_key":"file_1","duration":2000}`, channel.Message{Attachments: []channel.Attachment{{Ref: "file/om_1/file_1", Voice: true}}}},
	{"audio", `{"file_key":"file_1","speech_to_text":"你好"}`, channel.Message{Heard: "你好"}},
	{"location", `{"name":"西湖","longitude":"120.1","latitude":"30.2"}`, channel.Message{Text: "[Location: 西湖; latitude 30.2, longitude 120.1]"}},
	{"vote", `{"topic":"When?","options":["Now","Later"]}`, channel.Message{Text: "[Poll: When?; Now; Later]"}},
	{"media", `{"file_key":"file_1","image_key":"img_1","file_name":"a.mp4"}`, channel.Message{Attachments: []channel.Attachment{{Ref: "file/om_1/file_1", Name: "a.mp4"}}}},
	{"sticker", `{"file_key":"file_1"}`, channel.Message{Unsupported: "sticker"}},
	{"merge_forward", `Merged and Forwarded Message`, channel.Message{Unsupported: "merge_forward"}},
	{"post", `{"title":"Plan","content":[
		[{"tag":"at","user_id":"@_user_1"},{"tag":"text","text":" see ","style":["bold"]},{"tag":"a","text":"this","href":"https://a.test"},{"tag":"emotion","emoji_type":"OK"}],
		[{"tag":"img","image_key":"img_1","width":3}],[],[{"tag":"at","user_id":"@_user_10"},{"tag":"new","text":7}],[{"tag":"hr"}],
		[{"tag":"code_block","language":"GO","text":"a := 1\n"}]]}`,
		channel.Message{Text: "Plan\nsee [this](https://a.test)[OK]\n\n@李雷\n---\n```go\na := 1\n```", Attachments: []channel.Attachment{{Ref: "image/om_1/img_1"}}}},
	{"post", `{"content":[[{"tag":"text","text":"Plan"}]],"content_v2":[]}`, channel.Message{Text: "Plan"}},
	{"post", `{"content":[[{"tag":"text","text":"Plan"}]],"content_v2":[
		[{"tag":"md","text":"<at user_id=\"ou_bot\">Errand</at> # Plan\n- ask <at user_id=\"ou_li\"></at>, <at user_id=\"ou_x\">Bo</at>![a](img_v3_1-a) ![b](https://a.test/b)"}],
		[{"tag":"at","user_id":"ou_bot","user_name":"Errand"},{"tag":"at","user_id":"all"}]]}`,
		channel.Message{Text: "# Plan\n- ask @李雷, @Bo ![b](https://a.test/b)\n@all", Attachments: []channel.Attachment{{Ref: "image/om_1/img_v3_1-a"}}}},
	{"post", `{"content_v2":[[{"tag":"md","text":"` + "`![a](img_1)`\\n```\\n![a](img_2)\\n```" + `"}]]}`,
		channel.Message{Text: "`![a](img_1)`\n```\n![a](img_2)\n```"}},
	{"interactive", `{"header":{"title":{"content":"Alert"}},"elements":[{"tag":"div","text":{"content":"Disk full"}},
		{"tag":"column_set","columns":[{"elements":[{"tag":"markdown","content":"**db1**"},{"tag":"button","text":{"content":"Mute"}}]}]}]}`,
		channel.Message{Text: "Alert\nDisk full\n**db1**", Forwarded: &channel.Forward{}}},
}

func TestContents(t *testing.T) {
	for _, test := range contents {
		want := test.want
		want.ID, want.Sender, want.ReplyTo = "om_1", "ou_ann", channel.Address{Chat: "oc_1", Thread: "om_1", Group: true, Reply: "om_1"}
		if in, err := parseEvent(messageEvent("user", test.kind, test.content), testBot); err != nil || !reflect.DeepEqual(in.Message, want) {
			t.Errorf("%s gave %+v, %v; want %+v", test.kind, in, err, want)
		}
		if in, err := parseEvent(messageEvent("bot", test.kind, test.content), testBot); in != nil || err != nil {
			t.Errorf("another bot's %s gave %+v, %v", test.kind, in, err)
		}
	}
}

func FuzzEvent(f *testing.F) {
	f.Add(messageEvent("user", "text", `{"text":"@_user_1 hello"}`))
	f.Add([]byte(`{"header":{"event_id":"e1","event_type":"card.action.trigger"},"event":{"operator":{"open_id":"ou_ann"},
		"action":{"value":{"errand":"/allow 1","group":true}},"context":{"open_message_id":"om_1","open_chat_id":"oc_1"}}}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		in, err := parseEvent(payload, testBot)
		if in != nil && (err != nil || in.ID == "" || in.Sender == "" || !in.ReplyTo.Group && in.ReplyTo.Chat != in.Sender) {
			t.Errorf("got %+v, %v", in, err)
		}
	})
}

func FuzzContent(f *testing.F) {
	for _, test := range contents {
		f.Add(test.kind, test.content)
	}
	f.Fuzz(func(t *testing.T, kind, content string) {
		m := readContent("om_1", kind, content, nil, testBot)
		if len(m.Text) > 4*len(content) || m.Unsupported != "" && (m.Text != "" || len(m.Attachments) > 0) {
			t.Errorf("got %+v", m)
		}
	})
}
