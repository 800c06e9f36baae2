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
	// promised is the declared size of an upload that is not complete yet.
	promised int
	// elsewhere is the URL of a file that another service stores.
	elsewhere string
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
	f.elsewhere = address
	return f.id
}

func (f *file) wire(origin string) object {
	return object{
		"id": f.id, "name": f.Name, "mimetype": f.MediaType, "size": len(f.Data),
		"url_private": cmp.Or(f.elsewhere, origin+"/files-pri/"+f.id+"/"+url.PathEscape(f.Name)),
	}
}

func (s *Server) fileInfo(e exchange) answer {
	f := s.files[e.Get("file")]
	if f == nil {
		return fail("file_not_found")
	}
	return ok(object{"file": f.wire(e.origin)})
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

func (s *Server) beginUpload(e exchange) answer {
	size, _ := strconv.Atoi(e.Get("length"))
	switch {
	case e.Get("filename") == "" || size < 1:
		return fail("invalid_arguments")
	case size > maxUpload:
		return fail("file_upload_size_restricted")
	}
	f := s.newFile(channeltest.File{Name: e.Get("filename")})
	f.promised = size
	return ok(object{"file_id": f.id, "upload_url": e.origin + "/upload/" + f.id})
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
	if f == nil || f.promised == 0 || len(data) != f.promised {
		http.Error(w, "not the upload that was announced", http.StatusBadRequest)
		return
	}
	f.Data, f.MediaType = data, mediaType
}

func (s *Server) completeUpload(e exchange) answer {
	var listed []struct{ ID string }
	if json.Unmarshal([]byte(e.Get("files")), &listed) != nil || len(listed) != 1 {
		return fail("invalid_arguments")
	}
	f, c := s.files[listed[0].ID], s.conversations[e.Get("channel_id")]
	switch {
	case f == nil || f.promised == 0 || f.Data == nil:
		return fail("file_not_found")
	case c == nil:
		return fail("channel_not_found")
	}
	f.promised = 0
	return s.create(e, c, &message{file: f})
}
