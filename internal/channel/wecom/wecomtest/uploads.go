package wecomtest

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/channel/channeltest"
)

const (
	maxChunk         = 512 << 10
	maxChunks        = 100
	minUpload        = 5
	uploadLifetime   = 30 * time.Minute
	uploadsPerMinute = 30
)

var maxUpload = map[string]int{"image": 10 << 20, "video": 10 << 20, "voice": 2 << 20, "file": 20 << 20}

type uploadIDs struct {
	UploadID string `json:"upload_id,omitempty"`
	MediaID  string `json:"media_id,omitempty"`
}

// An uploadBody is the body of any of the three upload commands.
type uploadBody struct {
	Type        string `json:"type"`
	Filename    string `json:"filename"`
	TotalSize   int    `json:"total_size"`
	TotalChunks int    `json:"total_chunks"`
	MD5         string `json:"md5"`

	UploadID string `json:"upload_id"`
	Index    int    `json:"chunk_index"`
	Data     []byte `json:"base64_data"`
}

type upload struct {
	declared uploadBody
	began    time.Time
	chunks   [][]byte
	file     *channeltest.File // once finished
}

func (s *Server) upload(req request) result {
	s.mu.Lock()
	defer s.mu.Unlock()
	step := req.Body.uploadBody
	switch u := s.uploads[step.UploadID]; {
	case req.Cmd == "aibot_upload_media_init":
		return s.beginUpload(step)
	case u == nil || time.Since(u.began) > uploadLifetime:
	case req.Cmd == "aibot_upload_media_finish":
		return s.finishUpload(u)
	case req.Cmd == "aibot_upload_media_chunk" && step.Index >= 0 && step.Index < len(u.chunks) && len(step.Data) <= maxChunk:
		if u.chunks[step.Index] == nil {
			u.chunks[step.Index] = step.Data
		}
		return success
	}
	return badParameter
}

func (s *Server) beginUpload(step uploadBody) result {
	s.uploadTimes = slices.DeleteFunc(s.uploadTimes, func(at time.Time) bool { return time.Since(at) >= time.Minute })
	switch {
	case step.Filename == "" || step.TotalSize < minUpload || step.TotalSize > maxUpload[step.Type] || step.TotalChunks < 1 || step.TotalChunks > maxChunks:
		return badParameter
	case len(s.uploadTimes) >= uploadsPerMinute:
		return rateLimited
	}
	s.uploadTimes = append(s.uploadTimes, time.Now())
	res := success
	res.Body.UploadID = s.newID("upload")
	s.uploads[res.Body.UploadID] = &upload{declared: step, began: time.Now(), chunks: make([][]byte, step.TotalChunks)}
	return res
}

func (s *Server) finishUpload(u *upload) result {
	data := slices.Concat(u.chunks...)
	missing := slices.ContainsFunc(u.chunks, func(chunk []byte) bool { return len(chunk) == 0 })
	if sum := u.declared.MD5; missing || len(data) != u.declared.TotalSize || sum != "" && sum != fmt.Sprintf("%x", md5.Sum(data)) {
		return badParameter
	}
	u.file = &channeltest.File{Name: u.declared.Filename, Data: data}
	if u.declared.Type == "image" {
		u.file.MediaType = http.DetectContentType(data)
	}
	res := success
	res.Body.MediaID = s.newID("media")
	s.uploads[res.Body.MediaID] = u
	return res
}

// findUpload returns the file with this media_id and type, or nil. Only a picture has a MediaType.
func (s *Server) findUpload(kind, mediaID string) *channeltest.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.uploads[mediaID]; u != nil && u.declared.Type == kind && strings.HasPrefix(mediaID, "media") {
		return u.file
	}
	return nil
}
