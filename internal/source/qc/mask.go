package qc

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"errand/internal/config"
	"errand/internal/text/decode"
	"errand/internal/text/redact"
)

// A secretPattern matches one common format of credential.
type secretPattern struct {
	// hints are lowercase substrings. The regexp is much slower, so it runs only on lines with a hint.
	hints       []string
	pattern     *regexp.Regexp
	replacement string
}

type patterns struct {
	lines                []secretPattern
	privateKey, password *regexp.Regexp
	person, word         *regexp.Regexp
}

var compiledPatterns = sync.OnceValue(func() patterns {
	const (
		name = `(?:token|secret|password|passwd|passphrase|credentials?|authorization|cookie|` +
			`(?:api|access|secret|private|[_?&-])key|[_-](?:auth|dsn|pass|pat|pwd))`
		word = `\w+(?:[.@-]+\w+)*`
		// Quotes may be escaped, as in JSON that is nested in a JSON string.
		assigned = name + `(?:\\*["'])?[ \t]*[:=][ \t]*`
	)
	names := []string{"token", "secret", "pass", "credential", "auth", "cookie", "key", "dsn", "_pat", "-pat", "pwd"}
	keep := "${1}" + redact.Mask
	line := func(pattern, replacement string, hints ...string) secretPattern {
		return secretPattern{hints, regexp.MustCompile(pattern), replacement}
	}
	return patterns{
		lines: []secretPattern{
			line(`(?i)(`+assigned+`(?:\[\s*)?")(?:[^"\\\n]|\\.){6,}"`, keep+`"`, names...),
			line(`(?i)(`+assigned+`(?:\\+"|'))[^"'\\\n]{6,}`, keep, names...),
			line(`(?i)((?:authorization|cookie):[ \t]*)[^\s"'\\][^"'\\\r\n]{5,}`, keep, "authorization", "cookie"),
			line(`(?i)(`+name+`[ \t]*[:=][ \t]*)[^\s"'\\&\[{=][^\s"'\\&]{5,}`, keep, names...),
			line(`(?i)(--[\w-]*`+name+`(?:[ \t]+"?|", ?"))[^\s"'\\-][^\s"'\\]{5,}`, keep, names...),
			line(`(?i)(\bbearer +)[\w.~+/=-]{12,}`, keep, "bearer"),
			line(`(://[^\s/:@"']*:)[^\s/"']+@`, keep+"@", "@"),
			line(`\b(?:sk-|[rs]k_(?:live|test)_|gh[opsur]_|github_pat_|glpat-|npm_|xox[abeprs]-|xapp-|AIza)[\w-]{20,}`, redact.Mask,
				"sk-", "k_live_", "k_test_", "gho_", "ghp_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "npm_", "xox", "xapp-", "aiza"),
			line(`\bA[KS]IA[A-Z0-9]{16}\b`, redact.Mask, "akia", "asia"),
			line(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`, redact.Mask, "eyj"),
			line(`\d{6,}:AA[\w-]{30,}`, redact.Mask, ":aa"),
		},
		privateKey: regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:-?[\w\s+/=:,]|\\[nr/])*(?:-----END [A-Z ]*-----)?`),
		person:     regexp.MustCompile(`(?i)\b(?:sender|user|(?:sender|user|open|union|chat)_?id)(?:\\*"[ \t]*:[ \t]*|=)\\*"?-?(` + word + `)`),
		word:       regexp.MustCompile(word),
		password:   regexp.MustCompile(`://[^\s/:@]*:([^\s/]+)@`),
	}
})

// passwordIn returns the password of a URL in text, if there is one.
func passwordIn(text string) string {
	if match := compiledPatterns().password.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// A masker hides known secrets, and text that looks like a credential. Valid JSON stays valid.
type masker struct{ known *redact.Redactor }

// newMasker returns a masker for the given secrets and for the credentials in env.
func newMasker(secrets []string, env map[string]string) masker {
	secrets = slices.Clone(secrets)
	for name, value := range env {
		value = decode.Output([]byte(value)) // The evidence is decoded in the same way.
		secrets = append(secrets, passwordIn(value))
		if config.LooksSecret(name) {
			secrets = append(secrets, strings.TrimSpace(value))
		}
	}
	return masker{redact.New(secrets...)}
}

func (m masker) mask(text string) string {
	text = m.known.String(text)
	if strings.Contains(text, "PRIVATE KEY") {
		text = compiledPatterns().privateKey.ReplaceAllLiteralString(text, redact.Mask)
	}
	var masked strings.Builder
	masked.Grow(len(text))
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		for _, s := range compiledPatterns().lines {
			if slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
				line = s.pattern.ReplaceAllString(line, s.replacement)
			}
		}
		masked.WriteString(line)
	}
	return masked.String()
}

type maskingWriter struct {
	masker
	to io.Writer
}

func (w maskingWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, w.mask(string(p)))
	return len(p), err
}

// minIDLength is the length of the shortest id that gets an alias. Shorter ids also occur in ordinary text.
const minIDLength = 3

// aliases maps the ids of people and chats to placeholders, so a redacted transcript still shows who wrote what.
type aliases map[string]string

// collect assigns an alias to each id that text has in a field such as sender or user_id.
func (a aliases) collect(text string) {
	for _, match := range compiledPatterns().person.FindAllStringSubmatch(text, -1) {
		switch id := match[1]; {
		case len(id) < minIDLength, a[id] != "", id == "null", id == "true", id == "false":
		case strings.Trim(id, "0123456789") == "": // A numeric id gets a numeric alias, so that JSON stays valid.
			a[id] = strconv.Itoa(900001 + len(a))
		default:
			a[id] = "user-" + strconv.Itoa(1+len(a))
		}
	}
}

// replace replaces each id that appears as a whole word with its alias.
func (a aliases) replace(text string) string {
	if len(a) == 0 {
		return text
	}
	return compiledPatterns().word.ReplaceAllStringFunc(text, func(word string) string { return cmp.Or(a[word], word) })
}
