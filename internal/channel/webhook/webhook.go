// Package webhook connects any chat platform through a bridge, a program that the user supplies. Errand and
// the bridge exchange signed JSON. The format is public and specified in docs/reference/webhook.md, so changes must be
// backward compatible.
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

// These are the allowed ranges and the default of max_size and max_file, in bytes.
const (
	maxSizeLowerLimit, defaultMaxSize, maxSizeUpperLimit = 1 << 10, 16 << 10, 1 << 20
	maxFileUpperLimit                                    = 50 << 20
)

// keyTTL is half of the time for which a bridge must remember a key.
const keyTTL = 24 * time.Hour

// Settings are the config keys of a channel of kind webhook.
type Settings struct {
	Secret config.Secret `yaml:"secret,required"`
	URL    string        `yaml:"url,required"`
	// Account identifies the bridge instead of its URL, so that the URL can change.
	Account string `yaml:"account"`

	// These settings describe what the bridge supports.
	Stream  bool `yaml:"stream"`
	Buttons bool `yaml:"buttons"`
	MaxSize int  `yaml:"max_size"`
	MaxFile int  `yaml:"max_file"`
}

// Defaults returns the default settings.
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
	if s.MaxSize < maxSizeLowerLimit || s.MaxSize > maxSizeUpperLimit {
		fault("max_size", fmt.Sprintf("must be from %d to %d bytes; a bridge that can send only less must split messages itself", maxSizeLowerLimit, maxSizeUpperLimit))
	}
	if s.MaxFile < 0 || s.MaxFile > maxFileUpperLimit {
		fault("max_file", fmt.Sprintf("must be from 0, for no files, to %d bytes", maxFileUpperLimit))
	}
}

// An adapter is the channel for one bridge. streamingAdapter adds the Stream method.
type adapter struct {
	account string
	url     *url.URL
	key     signingKey
	limits  channel.Limits
	client  channel.HTTPClient
	log     *slog.Logger

	session atomic.Pointer[session]
}

// New returns a channel that sends through client. The settings must have passed Check. The channel is also a
// Fetcher, a Prober and an http.Handler, and a Streamer if settings.Stream is set. New does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) channel.Channel {
	u, err := url.Parse(settings.URL)
	if err != nil {
		u = new(url.URL) // Every request to this empty URL fails.
	}
	a := &adapter{
		account: "webhook:" + cmp.Or(settings.Account, fingerprint(u)),
		url:     u, key: parseSecret(string(settings.Secret)), client: channel.NewHTTPClient("the bridge", client), log: log,
		limits: channel.Limits{
			MaxSize: settings.MaxSize, Size: size, MaxFile: int64(settings.MaxFile),
			FrameInterval: time.Second, GroupFrameInterval: time.Second,
			KeyTTL: keyTTL, KeyedFiles: true, KeyedStreams: settings.Stream,
		},
	}
	if settings.Buttons {
		a.limits.Buttons = channel.ButtonsInline
	}
	if settings.Stream {
		return streamingAdapter{a}
	}
	return a
}

// fingerprint hashes a URL's host and path. It omits the user and query, where a password may change, and the
// hash hides any secret in the path.
func fingerprint(u *url.URL) string {
	sum := sha256.Sum256([]byte(strings.ToLower(u.Host) + strings.TrimRight(u.Path, "/")))
	return hex.EncodeToString(sum[:8])
}

func (a *adapter) Account() string        { return a.account }
func (a *adapter) Limits() channel.Limits { return a.limits }
