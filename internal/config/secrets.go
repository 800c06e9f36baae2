package config

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"errand/internal/config/yamlfile"
)

// secretSet is the set of values to mask.
type secretSet map[string]bool

func (s secretSet) add(value string) {
	if value = strings.TrimSpace(value); value != "" {
		s[value] = true
	}
}

// addFromURL adds the password of each URL in text, both as written and percent-decoded. It does not use
// url.Parse, because a malformed URL is the most likely to appear in an error message.
func (s secretSet) addFromURL(text string) {
	for _, rest := range strings.Split(text, "://")[1:] {
		if end := strings.IndexAny(rest, "/ \n"); end >= 0 {
			rest = rest[:end]
		}
		_, password, _ := strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":")
		s.add(password)
		if decoded, err := url.PathUnescape(password); err == nil {
			s.add(decoded)
		}
	}
}

func (s secretSet) list() []string { return slices.Sorted(maps.Keys(s)) }

// maskIn masks secrets in the faults' messages, because a Checker may quote a value. A short secret could also be
// part of an ordinary word, so it is masked only inside quotes.
func (s secretSet) maskIn(faults yamlfile.Faults) yamlfile.Faults {
	const minMaskedLength = 6
	mask := Secret("").String()
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, strconv.Quote(secret), mask)
		if len(secret) >= minMaskedLength {
			pairs = append(pairs, secret, mask)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	for i := range faults {
		faults[i].Problem = replacer.Replace(faults[i].Problem)
	}
	return faults
}

// LooksSecret reports whether a variable's name suggests a credential. It is true for API_KEY and PGPASSWORD, and
// false for MAX_TOKENS and KEY_FILE.
func LooksSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
	if len(words) == 0 {
		return false
	}
	switch words[len(words)-1] {
	case "FILE", "PATH", "DIR", "SOCK", "URL", "HOST", "TYPE", "MODE", "METHOD", "NAME", "USER", "LIMIT", "TTL":
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool {
		switch word {
		case "AUTH", "AUTHORIZATION", "BEARER", "COOKIE", "CREDENTIAL", "CREDENTIALS", "DSN", "KEYS", "PASS", "PAT", "SECRETS":
			return true
		case "PWD":
			return len(words) > 1
		}
		return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"},
			func(suffix string) bool { return strings.HasSuffix(word, suffix) })
	})
}
