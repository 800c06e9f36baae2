package store

import (
	"database/sql"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// postgresArgs converts the arguments of a query, which are all named or all positional.
func postgresArgs(args []any) []any {
	named := pgx.NamedArgs{}
	for _, arg := range args {
		if arg, ok := arg.(sql.NamedArg); ok {
			named[arg.Name] = convertText([]any{arg.Value}, escapeUnstorableBytes)[0]
		}
	}
	if len(named) > 0 {
		return []any{named}
	}
	return convertText(slices.Clone(args), escapeUnstorableBytes)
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
