// Package webhook is a channel for any platform: signed JSON to and from a bridge that somebody else
// writes. The format is public, and can only grow; docs/webhook.md specifies it.
package webhook

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
)

// These are in bytes.
const (
	leastMaxSize, defaultMaxSize, mostMaxSize = 1 << 10, 16 << 10, 1 << 20
	mostMaxFile                               = 50 << 20
)

// keyLife is half of the time for which a bridge must remember a key.
const keyLife = 24 * time.Hour

// Settings are the keys of a channel of kind webhook.
type Settings struct {
	Secret config.Secret `yaml:"secret,required"`
	URL    string        `yaml:"url,required"`
	// Account names the bridge in place of its URL, so that it can move.
	Account string `yaml:"account"`

	// These say what the bridge can do.
	Stream  bool `yaml:"stream"`
	Buttons bool `yaml:"buttons"`
	MaxSize int  `yaml:"max_size"`
	MaxFile int  `yaml:"max_file"`
}

// Defaults returns the settings that hold where the config says nothing.
func Defaults() *Settings { return &Settings{MaxSize: defaultMaxSize} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.Secret != "" && parseSecret(string(s.Secret)) == nil {
		fault("secret", `must be whsec_ and then 24 to 64 bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	if problem := config.CheckURL(s.URL, "https", "http"); s.URL != "" && problem != "" {
		fault("url", problem)
	}
	if problem := checkID(s.Account); problem != "" {
		fault("account", problem)
	}
	if s.MaxSize < leastMaxSize || s.MaxSize > mostMaxSize {
		fault("max_size", fmt.Sprintf("must be from %d to %d bytes; a bridge that can send only less must split messages itself", leastMaxSize, mostMaxSize))
	}
	if s.MaxFile < 0 || s.MaxFile > mostMaxFile {
		fault("max_file", fmt.Sprintf("must be from 0, for no files, to %d bytes", mostMaxFile))
	}
}

// A bridge is the program at the other end. It is all of the channel but Stream.
type bridge struct {
	account string
	url     *url.URL
	key     signingKey
	limits  channel.Limits
	caller  channel.HTTPClient
	log     *slog.Logger

	listening atomic.Pointer[session]
}

// New returns a channel that posts through client, for settings that have passed Check. It is also a
// Fetcher, a Prober and an http.Handler, and a Streamer if the settings say so. New does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) channel.Channel {
	u, err := url.Parse(settings.URL)
	if err != nil {
		u = new(url.URL) // which no request can be made to
	}
	b := &bridge{
		account: "webhook:" + cmp.Or(settings.Account, fingerprint(u)),
		url:     u, key: parseSecret(string(settings.Secret)), caller: channel.NewHTTPClient("the bridge", client), log: log,
		limits: channel.Limits{
			MaxSize: settings.MaxSize, Size: size, MaxFile: int64(settings.MaxFile),
			FrameInterval: time.Second, GroupFrameInterval: time.Second,
			KeyTTL: keyLife, KeyedFiles: true, KeyedStreams: settings.Stream,
		},
	}
	if settings.Buttons {
		b.limits.Buttons = channel.ButtonsInline
	}
	if settings.Stream {
		return streamingBridge{b}
	}
	return b
}

// fingerprint leaves out the parts of a URL where a password may change, and shows none of the rest.
func fingerprint(u *url.URL) string {
	sum := sha256.Sum256([]byte(strings.ToLower(u.Host) + strings.TrimRight(u.Path, "/")))
	return hex.EncodeToString(sum[:8])
}

func (b *bridge) Account() string        { return b.account }
func (b *bridge) Limits() channel.Limits { return b.limits }
