// Package redact masks known secrets in whole strings, in streamed text and in logs.
package redact

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Mask stands where a secret was.
const Mask = "[secret]"

// MinLength is the size in bytes of the shortest value that is masked. Shorter ones occur in
// ordinary text, which masking them would garble.
const MinLength = 6

// TokenPrefix starts each signed token that Errand issues, such as the code of a sign-in link. Another
// process may have issued the token, so every Redactor masks the prefix with the capital letters and digits after it.
// The first letter is a rare one, because a Stream holds back a piece's ending that could start the prefix.
const TokenPrefix = "XERRAND"

// maxTokenLength bounds how much text is masked, or held back, as one token.
const maxTokenLength = 128

// A Redactor masks a set of secrets, which only grows. It is safe for concurrent use.
type Redactor struct {
	adding sync.Mutex
	known  atomic.Pointer[table]
}

// A table holds every spelling of every secret, by its first byte.
type table [256][]string

// New returns a Redactor for the secrets, as they are and as URLs, JSON and Go's %q escape them.
// It ignores values shorter than MinLength.
func New(secrets ...string) *Redactor {
	r := new(Redactor)
	r.known.Store(new(table))
	r.Add(append(slices.Clip(secrets), TokenPrefix)...)
	return r
}

// Add masks these secrets too from now on.
func (r *Redactor) Add(secrets ...string) {
	r.adding.Lock()
	defer r.adding.Unlock()
	next := *r.known.Load()
	for _, secret := range secrets {
		if len(secret) < MinLength {
			continue
		}
		for _, s := range spellings(secret) {
			if known := next[s[0]]; !slices.Contains(known, s) {
				next[s[0]] = append(slices.Clip(known), s)
			}
		}
	}
	r.known.Store(&next)
}

func spellings(secret string) []string {
	query := url.QueryEscape(secret)
	inJSON := jsonEscape(secret, false)
	quoted := strconv.Quote(secret)
	return []string{
		secret,
		query,
		strings.ReplaceAll(query, "+", "%20"),
		url.PathEscape(secret),
		(&url.URL{Path: secret}).EscapedPath(),
		url.User(secret).String(),
		inJSON,
		strings.ReplaceAll(inJSON, "/", `\/`),
		jsonEscape(secret, true),
		quoted[1 : len(quoted)-1],
	}
}

func jsonEscape(s string, html bool) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(html)
	_ = enc.Encode(s) // A string always encodes.
	return out.String()[1 : out.Len()-len("\"\n")]
}

// String returns s with each secret replaced by Mask; secrets that overlap share one.
// It allocates only if there is something to mask.
func (r *Redactor) String(s string) string {
	out, _ := r.mask(pending{text: s}, false)
	return out
}

// pending is text that has yet to be searched.
type pending struct {
	text string
	// masked counts the leading bytes that belong to a secret whose Mask has already gone out.
	masked int
}

// mask searches p. If more text may follow, it stops where a secret may be beginning, and
// returns what is left from there.
func (r *Redactor) mask(p pending, more bool) (out string, left pending) {
	var b strings.Builder
	text, done, known := p.text, p.masked, r.known.Load()
	i := 0
	for ; i < len(text); i++ {
		if known[text[i]] == nil {
			continue
		}
		length, unfinished := known.match(text[i:])
		if unfinished && more {
			break
		}
		if length == 0 {
			continue
		}
		if i >= done {
			b.WriteString(text[done:i])
			b.WriteString(Mask)
		}
		done = max(done, i+length)
	}
	tail, left := text[min(done, i):i], pending{text[i:], max(done-i, 0)}
	if b.Len() == 0 {
		return tail, left
	}
	b.WriteString(tail)
	return b.String(), left
}

// match returns the length of the longest secret that s starts with, and whether s ends in the
// middle of one.
func (t *table) match(s string) (length int, unfinished bool) {
	for _, secret := range t[s[0]] {
		if len(s) < len(secret) {
			unfinished = unfinished || strings.HasPrefix(secret, s)
		} else if s[1] == secret[1] && strings.HasPrefix(s, secret) {
			length = max(length, len(secret))
		}
	}
	if length > 0 && strings.HasPrefix(s, TokenPrefix) {
		token := s[:min(len(s), maxTokenLength)]
		rest := strings.TrimLeft(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")
		length = max(length, len(token)-len(rest))
		unfinished = unfinished || rest == "" && len(s) < maxTokenLength
	}
	return length, unfinished
}
