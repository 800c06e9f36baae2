package telegramtest

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"errand/internal/channel/channeltest"
)

// These limits are in bytes.
const (
	maxDownload = 20 << 20
	maxUpload   = 50 << 20
	maxPhoto    = 10 << 20
)

// A storedFile gets its path when getFile is called for it.
type storedFile struct {
	data            []byte
	extension, path string
}

// attach adds a file to a message. A picture loses its name and gets a thumbnail.
func (s *Server) attach(m *message, f *channeltest.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := "AgAC" + m.Chat.ID.String() + "_" + m.ID.String()
	if !strings.HasPrefix(f.MediaType, "image/") {
		s.files[id] = storedFile{data: f.Data, extension: path.Ext(f.Name)}
		m.Document = &file{ID: id, Size: len(f.Data), Name: f.Name, MediaType: f.MediaType}
		return
	}
	thumbnail := []byte("a thumbnail")
	s.files[id], s.files[id+"s"] = storedFile{data: f.Data, extension: ".jpg"}, storedFile{data: thumbnail, extension: ".jpg"}
	m.Photo = []file{{ID: id + "s", Size: len(thumbnail), Width: 90, Height: 60}, {ID: id, Size: len(f.Data), Width: 1280, Height: 853}}
}

func (s *Server) getFile(id string) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, known := s.files[id]
	switch {
	case !known:
		return badRequest("invalid file_id")
	case len(f.data) > maxDownload:
		return badRequest("file is too big")
	}
	f.path = "files/file_" + strings.TrimPrefix(id, "AgAC") + f.extension
	s.files[id] = f
	return succeed(file{ID: id, Size: len(f.data), Path: f.path})
}

// download serves the file at a path, and reports whether it exists.
func (s *Server) download(w http.ResponseWriter, path string) (found bool) {
	var data []byte
	s.mu.Lock()
	for _, f := range s.files {
		if f.path == path && path != "" {
			data, found = f.data, true
		}
	}
	s.mu.Unlock()
	if found {
		_, _ = w.Write(data)
	}
	return found
}

// sendFile handles an upload. field is "photo" or "document".
func (s *Server) sendFile(e request, field, contentType string, body []byte) response {
	if len(body) > maxUpload {
		return fail(http.StatusRequestEntityTooLarge, "Request Entity Too Large")
	}
	switch err := e.readForm(field, contentType, body); {
	case err != nil:
		return badRequest("can't parse the parameters")
	case e.upload == nil:
		return badRequest("there is no " + field + " in the request")
	case len(e.upload.Data) == 0:
		return badRequest("file must be non-empty")
	case field != "photo":
	case len(e.upload.Data) > maxPhoto:
		return badRequest("file is too big for a photo")
	case !strings.HasPrefix(http.DetectContentType(e.upload.Data), "image/"):
		return badRequest("IMAGE_PROCESS_FAILED")
	default:
		e.upload.Name = ""
	}
	return s.handleMessage(e, false)
}

func (p *params) readForm(field, contentType string, body []byte) error {
	_, options, err := mime.ParseMediaType(contentType)
	for form := multipart.NewReader(bytes.NewReader(body), options["boundary"]); err == nil; {
		part, end := form.NextPart()
		if end == io.EOF {
			return nil
		} else if end != nil {
			return end
		}
		var value []byte
		value, err = io.ReadAll(part)
		switch {
		case err != nil:
		case part.FormName() == field && part.FileName() != "":
			p.upload = &channeltest.File{Name: part.FileName(), MediaType: part.Header.Get("Content-Type"), Data: value}
		case part.FormName() == "chat_id":
			err = json.Unmarshal(value, &p.ChatID)
		case part.FormName() == "message_thread_id":
			err = json.Unmarshal(value, &p.ThreadID)
		case part.FormName() == "reply_parameters":
			err = json.Unmarshal(value, &p.Reply)
		}
	}
	return err
}
