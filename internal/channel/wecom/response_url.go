package wecom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

const (
	urlLifetime = 59 * time.Minute // WeCom allows one hour.
	// maxURLLength is the length of the longest response URL that is kept, in bytes.
	maxURLLength = 2048
	// maxURLs is how many response URLs are kept for each chat, used or not.
	maxURLs = 200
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
	if e.state.Load() == nil {
		return channel.Receipt{}, channel.Refuse(channel.Unavailable, errNotListening)
	}
	preferred := e.responseURLOf(post.To)
	targets, readErr := e.usableURLs(ctx, preferred)
	body := newMarkdownMessage(post.Content)
	for _, target := range targets {
		// After an unknown outcome the URL stays unused. If it was used, WeCom says so on the next attempt.
		response, err := e.post(ctx, target.URL, body)
		if err != nil {
			return channel.Receipt{}, err
		}
		switch response.code {
		case 0:
			e.markUsed(target)
			return channel.Receipt{}, nil
		case codeURLUsed:
			e.markUsed(target)
			continue
		case codeBusy, codeRateLimited, codeConcurrencyLimited, codeSendLimited, codeTooLong:
		default:
			e.markUsed(target) // Otherwise a broken URL would block the chat's other URLs.
		}
		return channel.Receipt{}, response.toError(cmdPush)
	}
	switch {
	case readErr != nil:
		return channel.Receipt{}, channel.Refuse(channel.Unavailable, fmt.Errorf("read the stored response URLs: %w", readErr))
	case preferred.URL != "" && preferred.expired():
		// The answer is late, for example after an outage. The chat's next message brings a new URL.
		return channel.Receipt{}, channel.Refuse(channel.Unavailable, errNoURL)
	}
	return channel.Receipt{}, channel.Refuse(channel.Rejected, errNoURL)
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
	Used bool      `json:"used,omitempty"`
}

func (u responseURL) expired() bool { return time.Since(u.At) >= urlLifetime }

func (u responseURL) sameURL(other responseURL) bool { return u.URL == other.URL }

// responseURLOf returns the URL that came with the message at this address. Its URL is empty if there is none.
func (e *Endpoint) responseURLOf(to channel.Address) responseURL {
	var token replyToken
	e.decryptJSON(to.Reply, &token)
	return responseURL{Chat: to.Chat, URL: token.URL, At: token.At}
}

// urlsKey is the key of a chat's response URLs of the last hour. Its value is an encrypted list, oldest first.
func urlsKey(chat string) string { return "urls/" + shortHash(chat) }

// usableURLs returns the chat's unused URLs: preferred, and then the others from the most recent. If the others
// cannot be read, it still returns preferred, so that the bot can tell the chat that the database fails.
func (e *Endpoint) usableURLs(ctx context.Context, preferred responseURL) ([]responseURL, error) {
	value, err := e.state.Load().Durable.Get(ctx, urlsKey(preferred.Chat))
	var list []responseURL
	e.decryptJSON(value, &list)
	if i := slices.IndexFunc(list, preferred.sameURL); i >= 0 {
		preferred.Used = list[i].Used
	}
	list = append(slices.DeleteFunc(list, preferred.sameURL), preferred)
	slices.Reverse(list)
	return slices.DeleteFunc(list, func(u responseURL) bool { return u.URL == "" || u.Used || u.expired() }), err
}

func (e *Endpoint) markUsed(u responseURL) {
	u.Used = true
	if err := e.saveURLs(u); err != nil {
		e.log.Warn("cannot record that a response URL is used, so WeCom will refuse it once more", "error", err)
	}
}

// saveURLs adds URLs to the lists of their chats. The chats are saved concurrently, so that they share commits.
func (e *Endpoint) saveURLs(urls ...responseURL) error {
	byChat := map[string][]responseURL{}
	for _, u := range urls {
		if u.URL != "" {
			byChat[u.Chat] = append(byChat[u.Chat], u)
		}
	}
	var group errgroup.Group
	for chat, added := range byChat {
		group.Go(func() error {
			return e.state.Load().Durable.Update(urlsKey(chat), urlLifetime, func(old string) string {
				var list []responseURL
				e.decryptJSON(old, &list)
				return e.encryptJSON(mergeURLs(list, added))
			})
		})
	}
	return group.Wait()
}

// mergeURLs adds URLs to a list, and drops the oldest. A used URL stays used, even if its message comes again.
func mergeURLs(list, added []responseURL) []responseURL {
	for _, u := range added {
		if i := slices.IndexFunc(list, u.sameURL); i < 0 {
			list = append(list, u)
		} else if u.Used {
			list[i].Used = true
		}
	}
	list = slices.DeleteFunc(list, responseURL.expired)
	return list[max(0, len(list)-maxURLs):]
}
