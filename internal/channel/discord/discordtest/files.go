package discordtest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel/channeltest"
)

const (
	maxFile      = 10 << 20
	linkLifetime = 24 * time.Hour
)

type file struct {
	channeltest.File
	id string
}

func (s *Server) storeFile(f channeltest.File) *file {
	kept := &file{f, s.newID()}
	s.files[kept.id] = kept
	return kept
}

var unsafeNameChars = regexp.MustCompile(`[^\w.-]+`)

// toAttachment returns the file as an attachment, with a simplified name and a newly signed link.
func (f *file) toAttachment(origin string) attachment {
	a := attachment{ID: f.id, Filename: unsafeNameChars.ReplaceAllString(f.Name, "_"), MediaType: f.MediaType, Size: len(f.Data)}
	if a.Filename != f.Name {
		a.Title = strings.TrimSuffix(f.Name, path.Ext(f.Name))
	}
	expiry := time.Now().Add(linkLifetime).Unix()
	a.URL = fmt.Sprintf("%s/attachments/%s/%s?ex=%x&hm=%s&", origin, f.id, a.Filename, expiry, sign(f.id, expiry))
	return a
}

func sign(id string, expiry int64) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, id, expiry)))
}

// serveFile rejects a request that carries the token, because the file store must never receive it.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	f := s.files[r.PathValue("id")]
	s.mu.Unlock()
	switch expiry, _ := strconv.ParseInt(r.FormValue("ex"), 16, 64); {
	case r.Header.Get("Authorization") != "":
		http.Error(w, "A credential was sent to the file store.", http.StatusBadRequest)
	case f == nil || r.FormValue("hm") != sign(f.id, expiry) || time.Now().Unix() > expiry:
		http.Error(w, "This content is no longer available.", http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", f.MediaType)
		_, _ = w.Write(f.Data)
	}
}
