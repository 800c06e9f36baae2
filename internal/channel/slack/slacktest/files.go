package slacktest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"errand/internal/channel/channeltest"
)

const maxUpload = 1 << 30

type file struct {
	channeltest.File
	id string
	// declaredSize is the declared size of an upload that is not complete yet.
	declaredSize int
	// externalURL is the URL of a file that another service stores.
	externalURL string
}

func (s *Server) newFile(content channeltest.File) *file {
	f := &file{File: content, id: s.newID("F")}
	s.files[f.id] = f
	return f
}

// AddRemoteFile adds a file whose url_private is address, and returns its id.
func (s *Server) AddRemoteFile(address string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.newFile(channeltest.File{Name: "remote"})
	f.externalURL = address
	return f.id
}

func (f *file) toJSON(origin string) object {
	return object{
		"id": f.id, "name": f.Name, "mimetype": f.MediaType, "size": len(f.Data),
		"url_private": cmp.Or(f.externalURL, origin+"/files-pri/"+f.id+"/"+url.PathEscape(f.Name)),
	}
}

func (s *Server) fileInfo(e request) response {
	f := s.files[e.Get("file")]
	if f == nil {
		return failure("file_not_found")
	}
	return success(object{"file": f.toJSON(e.origin)})
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request, path string) {
	id, _, _ := strings.Cut(path, "/")
	s.mu.Lock()
	f := s.files[id]
	s.mu.Unlock()
	switch {
	case bearer(r) != BotToken:
		http.Redirect(w, r, "/signin", http.StatusFound)
	case f == nil:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(f.Data)
	}
}

func (s *Server) beginUpload(e request) response {
	size, _ := strconv.Atoi(e.Get("length"))
	switch {
	case e.Get("filename") == "" || size < 1:
		return failure("invalid_arguments")
	case size > maxUpload:
		return failure("file_upload_size_restricted")
	}
	f := s.newFile(channeltest.File{Name: e.Get("filename")})
	f.declaredSize = size
	return success(object{"file_id": f.id, "upload_url": e.origin + "/upload/" + f.id})
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request, id string) {
	var data []byte
	var mediaType string
	if form, err := r.MultipartReader(); err == nil {
		if part, err := form.NextPart(); err == nil {
			data, _ = io.ReadAll(part)
			mediaType = part.Header.Get("Content-Type")
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.files[id]
	if f == nil || f.declaredSize == 0 || len(data) != f.declaredSize {
		http.Error(w, "not the upload that was announced", http.StatusBadRequest)
		return
	}
	f.Data, f.MediaType = data, mediaType
}

func (s *Server) completeUpload(e request) response {
	var listed []struct{ ID string }
	if json.Unmarshal([]byte(e.Get("files")), &listed) != nil || len(listed) != 1 {
		return failure("invalid_arguments")
	}
	f, c := s.files[listed[0].ID], s.conversations[e.Get("channel_id")]
	switch {
	case f == nil || f.declaredSize == 0 || f.Data == nil:
		return failure("file_not_found")
	case c == nil:
		return failure("channel_not_found")
	}
	f.declaredSize = 0
	return s.createMessage(e, c, &message{file: f})
}
