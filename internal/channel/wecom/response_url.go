package wecom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

const (
	urlLifetime = 59 * time.Minute // WeCom allows one hour.
	// maxURLLength is the length of the longest response URL that is kept, in bytes.
	maxURLLength = 2048
	// The cache holds at most maxURLs. The most recent maxSavedURLs unused ones are saved for a restart.
	maxURLs      = 2000
	maxSavedURLs = 100
)

var (
	errNoURL = errors.New("in callback mode WeCom allows one further message for each that the chat has sent in the last hour, " +
		"and none is left; write to the bot again, or use the long connection")
	errTextOnly = errors.New("in callback mode a WeCom bot sends only text; use the long connection for files and buttons")
)

// Send posts to one of the chat's unused response URLs. It prefers the URL of the message that it answers,
// because in a group WeCom quotes that message. Otherwise it uses the most recent URL.
func (e *Endpoint) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	if post.File != nil || len(post.Buttons) > 0 {
		return channel.Receipt{}, channel.Refuse(channel.Rejected, errTextOnly)
	}
	var token replyToken
	e.decryptJSON(post.To.Reply, &token)
	preferred := responseURL{Chat: post.To.Chat, URL: token.URL, At: token.At}
	body := newMarkdownMessage(post.Content)
	for {
		target, found := e.urls.pick(preferred)
		if !found && preferred.URL != "" && time.Since(preferred.At) >= urlLifetime {
			// The answer is late, for example after an outage. The chat's next message brings a new URL.
			return channel.Receipt{}, channel.Refuse(channel.Unavailable, errNoURL)
		}
		if !found {
			return channel.Receipt{}, channel.Refuse(channel.Rejected, errNoURL)
		}
		// After an unknown outcome the URL stays in the cache. If it was used, WeCom says so on the next
		// attempt.
		response, err := e.post(ctx, target.URL, body)
		if err != nil {
			return channel.Receipt{}, err
		}
		switch response.code {
		case 0:
			e.urls.markUsed(target)
			return channel.Receipt{}, nil
		case codeURLUsed:
			e.urls.markUsed(target)
			continue
		case codeBusy, codeRateLimited, codeConcurrencyLimited, codeSendLimited, codeTooLong:
		default:
			e.urls.markUsed(target) // Otherwise a broken URL would block the chat's other URLs.
		}
		return channel.Receipt{}, response.toError(cmdPush)
	}
}

// Ping implements channel.Pinger. WeCom rejects a request that has no response code.
func (e *Endpoint) Ping(ctx context.Context, _ channel.Post) error {
	_, err := e.post(ctx, strings.TrimRight(e.settings.serverURL(), "/")+"/cgi-bin/aibot/response", struct{}{})
	return err
}

func (e *Endpoint) post(ctx context.Context, target string, body any) (receipt, error) {
	u, err := url.Parse(target)
	if err != nil {
		return receipt{}, channel.Refuse(channel.Rejected, errors.New("WeCom's response URL is not a URL"))
	}
	if server, err := url.Parse(e.settings.serverURL()); err != nil || origin(server) != origin(u) {
		return receipt{}, channel.Refuse(channel.Rejected,
			fmt.Errorf("WeCom's response URL is at %.100s; if that is your server, make it the channel's url", origin(u)))
	}
	response, err := e.httpClient.Do(ctx, channel.Request{URL: target, JSON: body, Timeout: receiptTimeout})
	if err != nil {
		return receipt{}, err
	}
	var result envelope
	if json.Unmarshal(response.Body, &result) != nil || result.ErrCode == nil {
		return receipt{}, e.httpClient.UnexpectedResponse(response)
	}
	return receipt{code: *result.ErrCode, message: redact.Truncate(result.ErrMsg, 300)}, nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

// A responseURL accepts one message for its chat.
type responseURL struct {
	Chat string    `json:"chat"`
	URL  string    `json:"url"`
	At   time.Time `json:"at"`
	used bool
}

func (u responseURL) usable() bool { return u.URL != "" && !u.used && time.Since(u.At) < urlLifetime }

// responseURLCache holds the used and unused response URLs of the last hour, in the order in which they were
// added.
type responseURLCache struct {
	mu   sync.Mutex
	list []responseURL
}

func (cache *responseURLCache) add(urls ...responseURL) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	for _, u := range urls {
		cache.findOrAdd(u)
	}
}

func (cache *responseURLCache) markUsed(u responseURL) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.findOrAdd(u).used = true
}

// findOrAdd returns the cached entry for u, and adds it if needed. The caller holds mu.
func (cache *responseURLCache) findOrAdd(u responseURL) *responseURL {
	i := cache.index(u.URL)
	if i < 0 {
		for len(cache.list) >= maxURLs || len(cache.list) > 0 && time.Since(cache.list[0].At) >= urlLifetime {
			cache.list = cache.list[1:]
		}
		i, cache.list = len(cache.list), append(cache.list, u)
	}
	return &cache.list[i]
}

func (cache *responseURLCache) index(link string) int {
	return slices.IndexFunc(cache.list, func(u responseURL) bool { return u.URL == link })
}

// pick returns preferred, unless it is used or expired. Otherwise it returns the chat's most recent usable
// URL.
func (cache *responseURLCache) pick(preferred responseURL) (responseURL, bool) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if i := cache.index(preferred.URL); preferred.usable() && (i < 0 || !cache.list[i].used) {
		return preferred, true
	}
	for _, u := range slices.Backward(cache.list) {
		if u.Chat == preferred.Chat && u.usable() {
			return u, true
		}
	}
	return responseURL{}, false
}

// toSave returns the most recent usable URLs, oldest first.
func (cache *responseURLCache) toSave() []responseURL {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	usable := slices.DeleteFunc(slices.Clone(cache.list), func(u responseURL) bool { return !u.usable() })
	return usable[max(0, len(usable)-maxSavedURLs):]
}
