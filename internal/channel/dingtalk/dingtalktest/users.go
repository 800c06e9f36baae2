package dingtalktest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const sessionLifetime = 90 * time.Minute

// A session is the webhook that comes with a message.
type session struct {
	chat    string
	expires time.Time
}

// Say implements channeltest.Platform.
func (s *Server) Say(user, text string) channeltest.Post {
	return s.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform. In a group the robot gets only what mentions it, without the mention.
func (s *Server) Post(p channeltest.Post) channeltest.Post {
	s.locked(func() { p.ID, p.Chat = s.newID("msg"), cmp.Or(p.Chat, p.User) })
	if !p.Ambient {
		s.Repeat(p)
	}
	return p
}

// Repeat implements channeltest.Platform.
func (s *Server) Repeat(p channeltest.Post) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, expires := s.newID("session"), time.Now().Add(sessionLifetime)
	s.isGroup[p.Chat], s.sessions[id] = p.Chat != p.User, session{p.Chat, expires}
	data := object{
		"msgId": p.ID, "conversationId": "cidWith" + p.User, "conversationType": "1", "robotCode": ClientID,
		"senderId": "$:LWCP_v1:$" + p.User, "senderStaffId": p.User, "senderNick": channeltest.NameOf(p.User),
		"sessionWebhook": s.origin + "/robot/sendBySession?session=" + id, "sessionWebhookExpiredTime": expires.UnixMilli(),
	}
	if strings.HasPrefix(p.User, "$:") {
		data["senderId"] = p.User
		delete(data, "senderStaffId")
	}
	if s.isGroup[p.Chat] {
		data["conversationId"], data["conversationType"], data["isInAtList"], p.Text = p.Chat, "2", true, " "+p.Text
	}
	code := "code" + p.ID
	s.files[code] = p.File
	switch {
	case p.File == nil:
		text := object{"content": p.Text}
		if p.Quote != "" {
			text["isReplyMsg"], text["repliedMsg"] = true, object{"msgType": "text", "content": object{"text": p.Quote}}
		}
		data["msgtype"], data["text"] = "text", text
	case p.Spoken != "":
		data["msgtype"], data["content"] = "audio", object{"downloadCode": code, "duration": 2000, "recognition": p.Spoken}
	case p.Text != "":
		data["msgtype"], data["content"] = "richText", object{"richText": []object{{"text": p.Text}, {"type": "picture", "downloadCode": code}}}
	case strings.HasPrefix(p.File.MediaType, "image/"):
		data["msgtype"], data["content"] = "picture", object{"downloadCode": code}
	default:
		data["msgtype"], data["content"] = "file", object{"downloadCode": code, "fileName": p.File.Name}
	}
	s.push("CALLBACK", topicMessage, encode(data))
}

// Click implements channeltest.Platform.
func (s *Server) Click(user, _ string, bubble channeltest.Bubble, label string) {
	i := slices.IndexFunc(bubble.Buttons, func(b channel.Button) bool { return b.Label == label })
	if i < 0 {
		panic("dingtalktest: the bubble has no button " + strconv.Quote(label))
	}
	content := encode(object{"cardPrivateData": object{"actionIds": []string{bubble.Buttons[i].Value}, "params": object{}}})
	s.locked(func() {
		s.push("CALLBACK", topicClick, encode(object{"outTrackId": bubble.ID, "userId": user, "type": "actionCallback", "content": content}))
	})
}
