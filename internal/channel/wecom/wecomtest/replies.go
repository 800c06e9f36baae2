package wecomtest

import (
	"context"
	"strings"
	"time"

	"errand/internal/channel/channeltest"
)

const replyWindow = 24 * time.Hour

// A callback is a delivered message. The bot can open streams with its req_id.
type callback struct {
	chat    string
	conn    *conn
	at      time.Time
	streams map[string]*stream
}

type stream struct {
	opened   time.Time
	content  string
	finished bool
}

func (s *Server) handleRequest(ctx context.Context, c *conn, req request) {
	s.mu.Lock()
	subscribed := s.subscriber == c
	s.mu.Unlock()

	res, fault := badParameter, channeltest.Fault{}
	switch {
	case req.Cmd == "aibot_subscribe":
		s.subscribe(c, req)
		return
	case !subscribed:
		res = notSubscribed
	case req.Cmd == "ping":
		res = success
	case len(req.Body.Stream.Content) > maxContent || len(req.Body.Markdown.Content) > maxContent:
		res = tooLong
	case req.Cmd == "aibot_respond_msg" && req.Body.MsgType == "stream" && req.Body.Stream.ID != "":
		res, fault = s.handleStream(c, req)
	case req.Cmd == "aibot_send_msg":
		res, fault = s.handlePush(req)
	case req.Cmd == "aibot_respond_update_msg" && req.Body.ResponseType == "update_template_card":
		res = s.updateCard(req)
	case strings.HasPrefix(req.Cmd, "aibot_upload_media_"):
		res = s.upload(req)
	}

	select {
	case <-time.After(fault.Delay):
	case <-ctx.Done():
	}
	c.inFlight.Delete(req.Headers.ReqID)
	if !fault.NoResponse {
		c.write(req.receipt(res))
	}
}

func (s *Server) handlePush(req request) (result, channeltest.Fault) {
	bubble, frame, res := s.renderPush(req)
	if res != success {
		return res, channeltest.Fault{}
	}
	chat, task := req.Body.ChatID, req.Body.Card.TaskID
	fault := s.RecordCall(channeltest.Call{Chat: chat, Text: frame.Text})
	s.mu.Lock()
	defer s.mu.Unlock()
	group, hasWritten := s.isGroup[chat]
	switch {
	case fault.Refusal != nil:
		return refusals[fault.Refusal.Reason], fault
	case s.tasks[task]:
		return duplicateTask, fault
	case !hasWritten, req.Body.ChatType != 0 && group != (req.Body.ChatType == 2), s.Admit(chat, group) > 0:
		return sendLimited, fault
	case task != "":
		s.tasks[task] = true
	}
	s.Show(chat, bubble, frame)
	return success, fault
}

// renderPush validates a pushed message, and returns what it would show.
func (s *Server) renderPush(req request) (channeltest.Bubble, channeltest.Frame, result) {
	bubble, b := channeltest.Bubble{ID: s.newID("push")}, req.Body
	switch {
	case b.MsgType == "markdown" && b.Markdown.Content != "":
		return bubble, display(b.Markdown.Content, false), success
	case b.MsgType == "template_card":
		frame, res := b.Card.display()
		return channeltest.Bubble{ID: cardPrefix + b.Card.TaskID}, frame, res
	case b.MsgType == "image":
		bubble.File = s.findUpload(b.MsgType, b.Image.MediaID)
	case b.MsgType == "file":
		bubble.File = s.findUpload(b.MsgType, b.File.MediaID)
	default:
		return bubble, channeltest.Frame{}, badParameter
	}
	if bubble.File == nil {
		return bubble, channeltest.Frame{}, badMedia
	}
	return bubble, channeltest.Frame{}, success
}

func (s *Server) handleStream(c *conn, req request) (result, channeltest.Fault) {
	next := req.Body.Stream
	id, frame := req.Headers.ReqID+"/"+next.ID, display(next.Content, !next.Finish)
	call := channeltest.Call{Text: frame.Text, Open: frame.Open}
	s.mu.Lock()
	origin := s.callbacks[req.Headers.ReqID]
	if origin != nil && origin.streams[next.ID] != nil {
		call.Bubble = id
	}
	s.mu.Unlock()
	if origin == nil {
		return requestUnknown, channeltest.Fault{}
	}
	call.Chat = origin.chat
	fault := s.RecordCall(call)

	s.mu.Lock()
	defer s.mu.Unlock()
	current := origin.streams[next.ID]
	switch {
	case fault.Refusal != nil:
		return refusals[fault.Refusal.Reason], fault
	case s.options.RejectOldRequests && origin.conn != c:
		return requestUnknown, fault
	case time.Since(origin.at) > replyWindow:
		return requestExpired, fault
	case current == nil:
		if s.Admit(origin.chat, s.isGroup[origin.chat]) > 0 {
			return sendLimited, fault
		}
		current = &stream{opened: time.Now()}
		origin.streams[next.ID] = current
	}

	expired := time.Since(current.opened) >= streamLifetime
	if expired && !s.options.SilentExpiry {
		return streamExpired, fault
	}
	ignored := next.Finish && (strings.TrimSpace(frame.Text) == "" || next.Content == current.content)
	if !expired && !current.finished && !ignored {
		current.content, current.finished = next.Content, next.Finish
		s.Show(origin.chat, channeltest.Bubble{ID: id}, frame)
	}
	return success, fault
}
