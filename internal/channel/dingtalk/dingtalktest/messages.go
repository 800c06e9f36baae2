package dingtalktest

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/text/markdown"
)

const (
	maxParams = 15_000 // bytes
	maxText   = 5000   // characters
	maxFile   = 20 << 20
)

var (
	tag       = regexp.MustCompile(`<(?:/?[a-zA-Z]|@)[^>]*>`)
	invisible = strings.NewReplacer(markdown.ZeroWidthSpace, "", "<br>\n", "\n", "  \n", "\n")
)

// display returns what a chat shows for Markdown.
func display(src string) channeltest.Frame {
	frame := channeltest.Frame{Text: invisible.Replace(src)}
	markdown.MapOutsideCode(src, func(text string) string {
		frame.Triggered = append(frame.Triggered, tag.FindAllString(strings.ReplaceAll(text, "<br>\n", ""), -1)...)
		return text
	})
	return frame
}

// admit reports a call to the test, without the lock. It returns false, and the error, if the call is refused.
func (s *Server) admit(r *request, call channeltest.Call) (refusal response, ok bool) {
	isGroup, known := s.isGroup[call.Chat]
	if utf8.RuneCountInString(call.Text) > maxText {
		return badParameter, false
	}
	s.mu.Unlock()
	r.fault = s.RecordCall(call)
	s.mu.Lock()
	switch refused := r.fault.Refusal; {
	case refused != nil && refused.Reason == channel.Unavailable:
		return tooFast, false
	case refused != nil || !known:
		return noSuchChat, false
	case call.Bubble == "" && s.Admit(call.Chat, isGroup) > 0:
		return tooFast, false
	}
	return response{}, true
}

func (s *Server) sendAsRobot(r *request) response {
	var out struct {
		RobotCode, MsgKey, MsgParam, OpenConversationID string
		UserIDs                                         []string
	}
	var params struct{ Title, Text, PhotoURL, MediaID, FileName, FileType string }
	if !r.decode(&out) || out.RobotCode != ClientID || len(out.MsgParam) > maxParams || !channeltest.DecodeStrict(out.MsgParam, &params) {
		return badParameter
	}
	chat, toGroup := out.OpenConversationID, strings.Contains(r.URL.Path, "group")
	if !toGroup && len(out.UserIDs) == 1 {
		chat = out.UserIDs[0]
	}
	bubble := channeltest.Bubble{ID: s.newID("sent")}
	switch upload := s.files[params.PhotoURL+params.MediaID]; {
	case out.MsgKey == "sampleMarkdown" && params.Title != "" && params.Text != "":
	case out.MsgKey == "sampleImageMsg" && upload != nil:
		bubble.File = &channeltest.File{MediaType: upload.MediaType, Data: upload.Data}
	case out.MsgKey == "sampleFile" && upload != nil && params.FileName != "" && params.FileType != "":
		bubble.File = &channeltest.File{Name: params.FileName, MediaType: upload.MediaType, Data: upload.Data}
	default:
		return badParameter
	}
	if isGroup, known := s.isGroup[chat]; toGroup && !isGroup {
		return noSuchChat
	} else if !toGroup && (!known || isGroup || strings.HasPrefix(chat, "$:")) {
		return success(object{"invalidStaffIdList": out.UserIDs})
	}
	frame := display(params.Text)
	if refusal, ok := s.admit(r, channeltest.Call{Chat: chat, Text: frame.Text}); !ok {
		return refusal
	}
	s.Show(chat, bubble, frame)
	return success(object{"processQueryKey": bubble.ID})
}

func (s *Server) sendBySession(r *request) response {
	var out struct {
		MsgType  string
		Markdown struct{ Title, Text string }
	}
	to := s.sessions[r.URL.Query().Get("session")]
	switch {
	case !time.Now().Before(to.expires):
		return oldFailure(300001, "session does not exist")
	case !r.decode(&out) || out.MsgType != "markdown" || out.Markdown.Title == "" || out.Markdown.Text == "":
		return oldFailure(40035, "a parameter is missing")
	}
	frame := display(out.Markdown.Text)
	if _, ok := s.admit(r, channeltest.Call{Chat: to.chat, Text: frame.Text}); !ok {
		return oldFailure(130101, "send too fast")
	}
	s.Show(to.chat, channeltest.Bubble{ID: s.newID("sent")}, frame)
	return success(object{"errcode": 0, "errmsg": "ok"})
}

func (s *Server) upload(r *request) response {
	if !time.Now().Before(s.tokens[r.URL.Query().Get("access_token")]) {
		return oldFailure(40014, "invalid access_token")
	}
	part, header, err := r.FormFile("media")
	if err != nil {
		return oldFailure(41005, "media is missing")
	}
	defer part.Close()
	data, _ := io.ReadAll(part)
	switch kind := r.URL.Query().Get("type"); {
	case len(data) == 0 || len(data) > maxFile:
		return oldFailure(40006, "invalid file size")
	case kind != "file" && (kind != "image" || !strings.HasPrefix(http.DetectContentType(data), "image/")):
		return oldFailure(40005, "invalid file type")
	}
	id := s.newID("@media")
	s.files[id] = &channeltest.File{MediaType: header.Header.Get("Content-Type"), Data: data}
	return success(object{"errcode": 0, "errmsg": "ok", "media_id": id})
}

func (s *Server) linkToFile(r *request) response {
	var params struct{ DownloadCode, RobotCode string }
	if !r.decode(&params) || params.RobotCode != ClientID || s.files[params.DownloadCode] == nil {
		return badParameter
	}
	return success(object{"downloadUrl": "http://" + r.Host + "/files/" + params.DownloadCode})
}

// serveFile refuses the app's token, which must not reach the file store.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	var file *channeltest.File
	s.locked(func() { file = s.files[r.PathValue("code")] })
	if file == nil || r.Header.Get("X-Acs-Dingtalk-Access-Token") != "" {
		http.Error(w, "AccessDenied", http.StatusForbidden)
		return
	}
	_, _ = w.Write(file.Data)
}
