package store

import (
	"database/sql"
	"fmt"
	"reflect"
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

// translate rewrites a query and its arguments for PostgreSQL. LIKE becomes ILIKE, to ignore case as SQLite
// does.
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
	return t.query, convertText(args, escape)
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

func escape(text string) string {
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

// A postgresRow is a row that has been read into memory, so that a retried query is never scanned twice.
type postgresRow []any

func collectRows(rows pgx.Rows, err error) ([]postgresRow, error) {
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (postgresRow, error) {
		all, err := row.Values()
		return convertText(all, unescape), err
	})
}

func (v postgresRow) Scan(into ...any) error {
	for i, target := range into {
		if column, ok := target.(sql.Scanner); ok {
			if err := column.Scan(v[i]); err != nil {
				return err
			}
			continue
		}
		from, to := reflect.ValueOf(v[i]), reflect.ValueOf(target).Elem()
		if from.Kind() != to.Kind() && (!from.CanInt() || !to.CanInt()) {
			return fmt.Errorf("a column holds %T, not %s", v[i], to.Type())
		}
		to.Set(from.Convert(to.Type()))
	}
	return nil
}

func firstRow(rows []postgresRow, err error) scanner {
	switch {
	case err != nil:
		return failedRow{err}
	case len(rows) == 0:
		return failedRow{sql.ErrNoRows}
	}
	return rows[0]
}

func visitAll(rows []postgresRow, err error, visit func(scanner) error) error {
	for i := 0; err == nil && i < len(rows); i++ {
		err = visit(rows[i])
	}
	return err
}
