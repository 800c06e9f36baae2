package feishutest

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	"errand/internal/channel/channeltest"
)

const (
	maxImage = 10_000_000
	maxFile  = 30_000_000
)

var fileTypes = []string{"opus", "mp4", "pdf", "doc", "xls", "ppt", "stream"}

// formFile returns the file in a form. It returns nil if the file is missing, empty or too large.
func (r *request) formFile(field string, maxSize int) *channeltest.File {
	r.Body = io.NopCloser(bytes.NewReader(r.body))
	file, header, err := r.FormFile(field)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil || len(data) == 0 || len(data) > maxSize {
		return nil
	}
	return &channeltest.File{MediaType: header.Header.Get("Content-Type"), Data: data}
}

// uploadImage stores an image. Feishu does not keep an image's name.
func (s *Server) uploadImage(r *request) response {
	file := r.formFile("image", maxImage)
	if file == nil || r.FormValue("image_type") != "message" {
		return badUpload
	}
	if !strings.HasPrefix(http.DetectContentType(file.Data), "image/") {
		return notAnImage
	}
	key := s.newID("img_v3_")
	s.uploads[key] = file
	return response{data: object{"image_key": key}}
}

func (s *Server) uploadFile(r *request) response {
	file := r.formFile("file", maxFile)
	if file == nil || !slices.Contains(fileTypes, r.FormValue("file_type")) || r.FormValue("file_name") == "" {
		return badUpload
	}
	key := s.newID("file_v3_")
	file.Name, s.uploads[key] = r.FormValue("file_name"), file
	return response{data: object{"file_key": key}}
}

func (s *Server) download(r *request) response {
	m, key := s.messages[r.PathValue("id")], r.PathValue("key")
	if m == nil || m.recalled || m.key != key {
		return notInMessage
	}
	if kind := r.URL.Query().Get("type"); kind != "image" && kind != "file" || (kind == "image") != strings.HasPrefix(key, "img_") {
		return badUpload
	}
	return response{file: m.file}
}
