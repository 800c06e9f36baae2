package store

import (
	"database/sql"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// A translation is a query in PostgreSQL's syntax. names lists its named parameters, if it has any.
type translation struct {
	query string
	names []string
}

var translations sync.Map

// translate rewrites a query and its arguments for PostgreSQL. ILIKE ignores case, as SQLite's LIKE does.
func translate(query string, args []any) (string, []any) {
	known, ok := translations.Load(query)
	if !ok {
		var t translation
		count := 0
		t.query = regexp.MustCompile(`\?|::?[a-z]+`).ReplaceAllStringFunc(strings.ReplaceAll(query, " LIKE ", " ILIKE "), func(parameter string) string {
			if strings.HasPrefix(parameter, "::") {
				return parameter
			}
			if count++; parameter != "?" {
				t.names = append(t.names, parameter[1:])
			}
			return "$" + strconv.Itoa(count)
		})
		known, _ = translations.LoadOrStore(query, t)
	}
	t, given := known.(translation), args
	if t.names != nil {
		args = nil
	} else {
		args = slices.Clone(given)
	}
	for _, name := range t.names {
		i := slices.IndexFunc(given, func(arg any) bool { return arg.(sql.NamedArg).Name == name })
		args = append(args, given[i].(sql.NamedArg).Value)
	}
	return t.query, convertText(args, escapeUnstorableBytes)
}

// convertText applies convert to the strings among values, in place.
func convertText(values []any, convert func(string) string) []any {
	for i, value := range values {
		if text, ok := value.(string); ok {
			values[i] = convert(text)
		}
	}
	return values
}

// escapeBase is the first of the last 256 code points, which are for private use. Each of them encodes one
// byte that PostgreSQL's text cannot hold: NUL, invalid UTF-8, and the bytes of those code points themselves.
const escapeBase = utf8.MaxRune - 0xff

func hasEscapes(text string) bool { return strings.Contains(text, "\xf4\x8f") }

func escapeUnstorableBytes(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !hasEscapes(text) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r >= escapeBase || r == utf8.RuneError && size == 1 {
			r, size = escapeBase+rune(text[0]), 1
		}
		escaped.WriteRune(r)
		text = text[size:]
	}
	return escaped.String()
}

func unescape(text string) string {
	if !hasEscapes(text) {
		return text
	}
	var plain strings.Builder
	for _, r := range text {
		if r >= escapeBase {
			plain.WriteByte(byte(r - escapeBase))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// postgresRows unescapes text columns while it scans them.
type postgresRows struct{ pgx.Rows }

func (r postgresRows) Scan(into ...any) error {
	into = slices.Clone(into) // a retry passes the same slice again
	for i, target := range into {
		if set, ok := target.(columnFunc[string]); ok {
			into[i] = columnFunc[string](func(text string) error { return set(unescape(text)) })
		}
	}
	err := r.Rows.Scan(into...)
	for _, target := range into {
		if text, ok := target.(*string); ok {
			*text = unescape(*text)
		}
	}
	return err
}
