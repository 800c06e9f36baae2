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

	outcome, verdict := badParameter, channeltest.Fault{}
	switch {
	case req.Cmd == "aibot_subscribe":
		s.subscribe(c, req)
		return
	case !subscribed:
		outcome = notSubscribed
	case req.Cmd == "ping":
		outcome = success
	case len(req.Body.Stream.Content) > maxContent || len(req.Body.Markdown.Content) > maxContent:
		outcome = tooLong
	case req.Cmd == "aibot_respond_msg" && req.Body.MsgType == "stream" && req.Body.Stream.ID != "":
		outcome, verdict = s.handleStream(c, req)
	case req.Cmd == "aibot_send_msg":
		outcome, verdict = s.handlePush(req)
	case req.Cmd == "aibot_respond_update_msg" && req.Body.ResponseType == "update_template_card":
		outcome = s.updateCard(req)
	case strings.HasPrefix(req.Cmd, "aibot_upload_media_"):
		outcome = s.upload(req)
	}

	select {
	case <-time.After(verdict.Delay):
	case <-ctx.Done():
	}
	c.inFlight.Delete(req.Headers.ReqID)
	if !verdict.NoResponse {
		c.write(req.receipt(outcome))
	}
}

func (s *Server) handlePush(req request) (result, channeltest.Fault) {
	bubble, frame, outcome := s.renderPush(req)
	if outcome != success {
		return outcome, channeltest.Fault{}
	}
	chat, task := req.Body.ChatID, req.Body.Card.TaskID
	verdict := s.RecordCall(channeltest.Call{Chat: chat, Text: frame.Text})
	s.mu.Lock()
	defer s.mu.Unlock()
	group, hasWritten := s.isGroup[chat]
	switch {
	case verdict.Refusal != nil:
		return refusals[verdict.Refusal.Reason], verdict
	case s.tasks[task]:
		return duplicateTask, verdict
	case !hasWritten, req.Body.ChatType != 0 && group != (req.Body.ChatType == 2), s.Admit(chat, group) > 0:
		return sendLimited, verdict
	case task != "":
		s.tasks[task] = true
	}
	s.Show(chat, bubble, frame)
	return success, verdict
}

// renderPush validates a pushed message, and returns what it would show.
func (s *Server) renderPush(req request) (channeltest.Bubble, channeltest.Frame, result) {
	bubble, b := channeltest.Bubble{ID: s.newID("push")}, req.Body
	switch {
	case b.MsgType == "markdown" && b.Markdown.Content != "":
		return bubble, display(b.Markdown.Content, false), success
	case b.MsgType == "template_card":
		frame, outcome := b.Card.display()
		return channeltest.Bubble{ID: cardPrefix + b.Card.TaskID}, frame, outcome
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
	verdict := s.RecordCall(call)

	s.mu.Lock()
	defer s.mu.Unlock()
	current := origin.streams[next.ID]
	switch {
	case verdict.Refusal != nil:
		return refusals[verdict.Refusal.Reason], verdict
	case s.options.RejectOldRequests && origin.conn != c:
		return requestUnknown, verdict
	case time.Since(origin.at) > replyWindow:
		return requestExpired, verdict
	case current == nil:
		if s.Admit(origin.chat, s.isGroup[origin.chat]) > 0 {
			return sendLimited, verdict
		}
		current = &stream{opened: time.Now()}
		origin.streams[next.ID] = current
	}

	expired := time.Since(current.opened) >= streamLifetime
	if expired && !s.options.SilentExpiry {
		return streamExpired, verdict
	}
	idle := next.Finish && (strings.TrimSpace(frame.Text) == "" || next.Content == current.content)
	if !expired && !current.finished && !idle {
		current.content, current.finished = next.Content, next.Finish
		s.Show(origin.chat, channeltest.Bubble{ID: id}, frame)
	}
	return success, verdict
}
