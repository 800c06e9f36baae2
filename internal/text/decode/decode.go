// Package decode turns bytes into text. The encoding is UTF-8, unless a byte order mark says that it is
// UTF-16. The package never guesses an encoding, because a wrong guess silently changes the meaning.
package decode

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Error reports the first character of a file that could not be decoded.
type Error struct {
	// Line and Column start at 1. Column counts characters.
	Line, Column int
	// Problem names the cause and the next step.
	Problem string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

// File decodes a file that a person supplied, and removes its byte order mark. Line endings are not changed.
// If the data is not valid text, File returns an *Error.
func File(data []byte) (string, error) {
	text := toUTF8(data)
	_, valid, _ := transform.Bytes(encoding.UTF8Validator, text)
	if i := bytes.IndexByte(text[:valid], 0); i >= 0 {
		return "", errorAfter(text[:i], "this is a zero byte: the file may be binary, UTF-32, or UTF-16 without a byte order mark")
	}
	if valid < len(text) {
		return "", errorAfter(text[:valid], "this character is not UTF-8: the file may be in GBK, Latin-1 or another encoding")
	}
	// If the text is valid UTF-8 and the data is not, the data was UTF-16. The UTF-16 decoder reports no errors:
	// it writes U+FFFD for each broken character.
	if i := bytes.IndexRune(text, utf8.RuneError); i >= 0 && !utf8.Valid(data) {
		return "", errorAfter(text[:i], "this UTF-16 character is damaged")
	}
	return string(text), nil
}

// Like returns text as UTF-8, with the CRLF line endings and the byte order mark of an earlier file, if that has them.
func Like(earlier []byte, text string) []byte {
	const bom = "\ufeff"
	text = strings.TrimPrefix(text, bom)
	if bytes.Contains(earlier, []byte("\r\n")) {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	if bytes.HasPrefix(earlier, []byte(bom)) {
		text = bom + text
	}
	return []byte(text)
}

// Output decodes what a program or a server wrote, and removes its byte order mark. It cannot fail: each run of
// invalid bytes becomes one U+FFFD.
func Output(data []byte) string {
	return Repair(string(toUTF8(data)))
}

// Stream returns the text of a stream without its byte order mark. It does not check or repair the text.
func Stream(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// OutputWriter is Output for a stream. Each write to w has whole characters. Close writes the rest.
func OutputWriter(w io.Writer) io.WriteCloser {
	return transform.NewWriter(w, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Repair replaces each run of invalid bytes in text with one U+FFFD.
func Repair(text string) string { return strings.ToValidUTF8(text, string(utf8.RuneError)) }

// toUTF8 converts UTF-16 that has a byte order mark. Other data is not converted or checked.
func toUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders return no errors.
	// A tool that adds a mark to a file without checking can leave two marks.
	return bytes.TrimPrefix(text, []byte("\ufeff"))
}

// errorAfter returns an error for the character that follows the given text.
func errorAfter(text []byte, cause string) *Error {
	lastLine := text[bytes.LastIndexByte(text, '\n')+1:]
	return &Error{
		Line:    bytes.Count(text, []byte("\n")) + 1,
		Column:  utf8.RuneCount(lastLine) + 1,
		Problem: cause + "; save it as UTF-8",
	}
}
