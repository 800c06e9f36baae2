package feishutest

import (
	"cmp"
	"strings"
	"time"

	"errand/internal/channel/channeltest"
)

const (
	// maxRequest is the size limit in bytes of a request with a card or rich text.
	maxRequest   = 30_000
	maxUUID      = 50
	uuidLifetime = time.Hour
)

type sendParams struct {
	Kind    string `json:"msg_type"`
	Content string
	UUID    string
}

func (s *Server) createMessage(r *request) response {
	var params struct {
		sendParams
		Receiver string `json:"receive_id"`
	}
	if !r.decode(&params) {
		return badParameter
	}
	user, direct := strings.CutPrefix(params.Receiver, directPrefix)
	switch kind := r.URL.Query().Get("receive_id_type"); {
	case kind == "chat_id" && (direct || s.groups[params.Receiver]):
	case kind == "chat_id":
		return notInGroup
	case kind != "open_id" || user == "" || strings.HasPrefix(params.Receiver, "oc_"):
		return badReceiver
	}
	return s.send(r, params.sendParams, &message{chat: user})
}

func (s *Server) replyTo(r *request) response {
	var params struct {
		sendParams
		InThread bool `json:"reply_in_thread"`
	}
	parent, failure := s.findMessage(r)
	switch {
	case parent == nil:
		return failure
	case !r.decode(&params):
		return badParameter
	case params.InThread:
		parent.root = cmp.Or(parent.root, parent.id)
	}
	return s.send(r, params.sendParams, &message{chat: parent.chat, root: parent.root, parent: parent.id})
}

func (s *Server) findMessage(r *request) (*message, response) {
	switch m := s.messages[r.PathValue("id")]; {
	case m == nil:
		return nil, badParameter
	case m.recalled:
		return nil, recalled
	default:
		return m, response{}
	}
}

func (s *Server) send(r *request, params sendParams, m *message) response {
	m.sender, m.kind, m.content = BotID, params.Kind, params.Content
	switch failure := s.renderMessage(m); {
	case len(r.body) > maxRequest:
		return tooLong
	case len(params.UUID) > maxUUID:
		return badParameter
	case failure.code != 0:
		return failure
	}
	call := channeltest.Call{Chat: m.chat, Text: m.view.Text, Open: m.view.Open}
	if first := s.findByUUID(params.UUID); first != nil {
		call.Bubble = first.id
	}
	if failure := s.intercept(r, call); failure.code != 0 {
		return failure
	}
	switch first := s.findByUUID(params.UUID); {
	case first != nil && s.options.NoIDOnRepeat:
		return response{data: object{}}
	case first != nil:
		return response{data: s.messageFields(first)}
	case s.Admit(m.chat, s.groups[m.chat]) > 0:
		return chatRateLimited
	}
	m.id, m.created = s.newID("om_"), time.Now()
	s.messages[m.id], s.byUUID[params.UUID] = m, m
	if m.card != nil {
		m.card.message = m
	}
	s.show(m)
	return response{data: s.messageFields(m)}
}

func (s *Server) findByUUID(uuid string) *message {
	if m := s.byUUID[uuid]; uuid != "" && m != nil && time.Since(m.created) < uuidLifetime {
		return m
	}
	return nil
}

// renderMessage validates a new message's content, and sets its view.
func (s *Server) renderMessage(m *message) (failure response) {
	var content struct {
		Image string `json:"image_key"`
		File  string `json:"file_key"`
		Type  string
		Data  struct {
			Card string `json:"card_id"`
		}
	}
	switch isReference := channeltest.DecodeStrict(m.content, &content); {
	case m.kind == "post":
		m.view, failure = viewRichText(m.content)
	case m.kind == "interactive" && !isReference:
		m.view, failure = viewCard(m.content)
	case m.kind == "interactive":
		m.card = s.cards[content.Data.Card]
		if content.Type != "card" || m.card == nil || m.card.message != nil {
			return badCard // it can be sent only once
		}
		m.view, m.sentByID = m.card.view, true
	case m.kind == "image" && strings.HasPrefix(content.Image, "img_"), m.kind == "file" && strings.HasPrefix(content.File, "file_"):
		m.key = content.Image + content.File
		m.file = s.uploads[m.key]
		if m.file == nil {
			return badParameter
		}
	default:
		return badParameter
	}
	return failure
}

func (s *Server) show(m *message) {
	bubble := channeltest.Bubble{ID: m.id, Thread: m.root, File: m.file}
	if m.root == "" {
		bubble.Quotes = m.parent
	}
	s.Show(m.chat, bubble, m.view.Frame)
}

func (s *Server) editMessage(r *request) response {
	var params struct{ Content string }
	m, failure := s.findMessage(r)
	switch {
	case m == nil:
		return failure
	case !r.decode(&params):
		return badParameter
	case len(r.body) > maxRequest:
		return tooLong
	case m.kind != "interactive" || m.sentByID && s.options.NoCardKitEdits:
		return badType
	}
	next, failure := viewCard(params.Content)
	if failure.code == 0 {
		failure = s.intercept(r, channeltest.Call{Chat: m.chat, Bubble: m.id, Text: next.Text, Open: next.Open})
	}
	if failure.code == 0 {
		m.view = next
		if m.card != nil {
			m.card.view = next
		}
		s.show(m)
	}
	return failure
}

// getMessage returns a message, followed by the messages inside it if it is a merged forward.
func (s *Server) getMessage(r *request) response {
	m := s.messages[r.PathValue("id")]
	if m == nil {
		return badParameter
	}
	items := []object{s.item(r, m)}
	for _, inner := range m.merged {
		item := s.item(r, inner)
		item["upper_message_id"] = m.id
		items = append(items, item)
	}
	return response{data: object{"items": items}}
}

// item describes a message for get. It includes a card's text only if the request asks for the original card.
func (s *Server) item(r *request, m *message) object {
	item, content := s.messageFields(m), m.content
	item["msg_type"], item["deleted"] = m.kind, m.recalled
	item["sender"] = object{"id": m.sender, "id_type": "open_id", "sender_type": "user"}
	if m.sender == BotID {
		item["sender"] = object{"id": AppID, "id_type": "app_id", "sender_type": "app"}
	}
	if m.mentionsBot {
		item["mentions"] = []object{{"key": botKey, "id": BotID, "id_type": "open_id", "name": "Errand"}}
	}
	switch {
	case m.recalled:
		content = "This message was recalled"
	case m.kind == "interactive" && r.URL.Query().Get("card_msg_content_type") == "user_card_content":
		content = m.view.source
	case m.kind == "interactive":
		content = `{"title":null,"elements":[[{"tag":"text","text":"请升级至最新版本客户端，以查看内容"}]]}`
	case m.kind == "post" && m.sender == BotID:
		content = encode(object{"title": "", "content": [][]object{{{"tag": "text", "text": m.view.Text}}}, "content_v2": m.view.lines})
	}
	item["body"] = object{"content": content}
	return item
}
