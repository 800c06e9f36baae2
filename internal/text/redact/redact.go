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

// Mask is the text that replaces a secret.
const Mask = "[secret]"

// MinLength is the length in bytes of the shortest secret that is masked. Shorter values also occur in
// ordinary text, and masking them would damage that text.
const MinLength = 6

// TokenPrefix starts each signed token that Errand issues, such as the code of a sign-in link. Another
// process may have issued the token, so every Redactor masks the prefix with the capital letters and digits after it.
// The first letter is a rare one, because a Stream holds back a piece's ending that could start the prefix.
const TokenPrefix = "XERRAND"

// maxTokenLength bounds how much text is masked, or held back, as one token.
const maxTokenLength = 128

// A Redactor masks a set of secrets. Secrets can be added but not removed. It is safe for concurrent use.
type Redactor struct {
	addMu sync.Mutex
	known atomic.Pointer[secretIndex]
}

// A secretIndex holds every encoding of every secret, indexed by first byte.
type secretIndex [256][]string

// New returns a Redactor for the secrets, including their escaped forms in URLs, JSON and Go's %q. It ignores
// values shorter than MinLength.
func New(secrets ...string) *Redactor {
	r := new(Redactor)
	r.known.Store(new(secretIndex))
	r.Add(append(slices.Clip(secrets), TokenPrefix)...)
	return r
}

// Add adds more secrets.
func (r *Redactor) Add(secrets ...string) {
	r.addMu.Lock()
	defer r.addMu.Unlock()
	next := *r.known.Load()
	for _, secret := range secrets {
		if len(secret) < MinLength {
			continue
		}
		for _, s := range encodings(secret) {
			if known := next[s[0]]; !slices.Contains(known, s) {
				next[s[0]] = append(slices.Clip(known), s)
			}
		}
	}
	r.known.Store(&next)
}

func encodings(secret string) []string {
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

// String returns s with each secret replaced by Mask. Overlapping secrets become one Mask. It allocates only
// if it finds a secret.
func (r *Redactor) String(s string) string {
	out, _ := r.mask(pending{text: s}, false)
	return out
}

// pending is text that has not been searched yet.
type pending struct {
	text string
	// masked is the number of leading bytes that belong to a secret whose Mask has already been written.
	masked int
}

// mask replaces the secrets in p. If more text may follow, it stops at the possible start of a secret, and
// returns the text from there as left.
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

// match returns the length of the longest secret at the start of s. unfinished means that s could be the
// beginning of a longer secret.
func (t *secretIndex) match(s string) (length int, unfinished bool) {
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
