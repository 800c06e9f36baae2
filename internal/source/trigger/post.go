package trigger

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/run"
)

// repeatPeriod is for a POST that has no id. The same body is a repeat for at least this long, and at most twice as long.
const repeatPeriod = 5 * time.Minute

// Secret returns the secret of a trigger that takes POSTs, or "".
func (s *Service) Secret(name string) string {
	if t := s.settings.Load().triggers[name]; t != nil {
		return string(t.Secret)
	}
	return ""
}

// Post handles a request that channel.ReadHook has verified.
func (s *Service) Post(name string, header http.Header, hook channel.Hook) (domain.Firing, error) {
	t, err := s.find(name)
	if err != nil {
		return domain.Firing{}, err
	}
	payload, err := decodePayload(hook.Payload)
	if err != nil {
		return domain.Firing{}, err
	}
	key, err := s.postKey(name, header, hook)
	if err != nil {
		return domain.Firing{}, err
	}
	return s.fire(t, key, s.postedEvent(header.Get("X-GitHub-Event"), hook.Payload), payload)
}

// postedEvent returns the event of a POST. If a public repository's hook has sent it, anyone may be behind it.
func (s *Service) postedEvent(name string, payload []byte) channel.Event {
	sender, authors := s.deps.PublicWriters(name, bytes.TrimPrefix(payload, []byte(byteOrderMark)))
	return channel.Event{Name: name, Sender: sender, Authors: authors}
}

// postKey returns the key that makes a repeated delivery start one run.
func (s *Service) postKey(name string, header http.Header, hook channel.Hook) (string, error) {
	keyOf := func(kind string, data []byte) string {
		return run.Key("trigger", name, kind, fmt.Sprintf("%.16x", sha256.Sum256(data)))
	}
	// Whoever has seen such a request can send it again with any id, so only the body counts.
	if hook.OnlyPayloadSigned {
		return keyOf("body", hook.Payload), nil
	}
	if id := cmp.Or(header.Get("Webhook-Id"), header.Get("Idempotency-Key")); id != "" {
		return keyOf("id", []byte(id)), nil
	}
	period := time.Now().UnixNano() / int64(repeatPeriod)
	earlier := keyOf(fmt.Sprint(period-1), hook.Payload)
	if _, known, err := s.deps.Inbox.Lookup(earlier); known || err != nil {
		return earlier, err
	}
	return keyOf(fmt.Sprint(period), hook.Payload), nil
}
