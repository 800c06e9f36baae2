// Package wecomtest has fakes for the two modes of a WeCom AI bot: Server for the long connection, and
// CallbackServer for callback mode. Where WeCom's behaviour is undocumented, they assume the worst case or
// offer an option.
package wecomtest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// The credentials that the fakes accept: Secret for a Server, and Token and AESKey for a CallbackServer.
const (
	BotID  = "aib-errand"
	Secret = "wecom-4f9c2e7b1d08a635"
	Token  = "cb7Qm2xW9pLk4RzT"
	AESKey = "kE3vN8qYt1LcZ6wHs0PdXb5RjUa9GfMo2TiC7yVnB4e"
)

const (
	maxContent     = 20480
	streamLifetime = 6 * time.Minute
	linkLifetime   = 5 * time.Minute
	mediaPath      = "/media/"
)

// Rates are WeCom's documented limits, for Limit.
var Rates = []channel.Rate{{Count: 30, Per: time.Minute}, {Count: 1000, Per: time.Hour}}

// A baseServer holds the state that both fakes need.
type baseServer struct {
	*channeltest.Recorder
	serial    atomic.Int64
	downloads sync.Map // by path
}

type download struct {
	file *channeltest.File
	key  []byte
	at   time.Time
}

// Group implements channeltest.Platform.
func (*baseServer) Group() string { return "wr2002" }

func (s *baseServer) newID(prefix string) string {
	return prefix + strconv.FormatInt(s.serial.Add(1), 10)
}

func (s *baseServer) withDefaults(p channeltest.Post) channeltest.Post {
	p.ID, p.Chat = s.newID("msg"), cmp.Or(p.Chat, p.User)
	return p
}

// callbackBody returns the callback body for a post. The post's file is served at origin, and encrypted with
// key, or with a new key if key is nil. Only a picture can have a caption or go to a group, so any other file
// in those cases is sent as a quote.
func (s *baseServer) callbackBody(p channeltest.Post, origin string, key []byte) body {
	b := newBody(p.ID, p.User, p.Chat)
	if p.Chat != p.User {
		p.Text = "@Errand " + p.Text
	}
	b.part = textPart(p.Text)
	if p.Quote != "" {
		b.Quote = new(textPart(p.Quote))
	}
	if p.File == nil {
		return b
	}
	switch file := s.publishFile(p.File, origin, key); {
	case p.Spoken != "":
		b.part = part{MsgType: "voice", Voice: &content{p.Spoken}}
	case p.Text == "":
		b.part = file
	case file.Image != nil:
		b.part = part{MsgType: "mixed", Mixed: &mixed{[]part{b.part, file}}}
	default:
		b.Quote = &file
	}
	return b
}

func (s *baseServer) publishFile(file *channeltest.File, origin string, key []byte) part {
	path := mediaPath + rand.Text()
	link := &media{URL: origin + path + "?sign=q-sign-algorithm%3Dsha1"}
	if key == nil {
		key = make([]byte, 32)
		_, _ = rand.Read(key)
		link.AESKey = base64.RawStdEncoding.EncodeToString(key)
	}
	s.downloads.Store(path, download{file, key, time.Now()})
	switch kind, _, _ := strings.Cut(file.MediaType, "/"); kind {
	case "image":
		return part{MsgType: kind, Image: link}
	case "video":
		return part{MsgType: kind, Video: link}
	}
	return part{MsgType: "file", File: link}
}

func (s *baseServer) serveMedia(w http.ResponseWriter, r *http.Request) {
	entry, _ := s.downloads.Load(r.URL.Path)
	d, found := entry.(download)
	if !found || time.Since(d.at) > linkLifetime || r.Header.Get("Authorization") != "" {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Disposition", `attachment; filename="`+url.QueryEscape(d.file.Name)+`"`)
	_, _ = w.Write(encrypt(d.key, bytes.Clone(d.file.Data)))
}
