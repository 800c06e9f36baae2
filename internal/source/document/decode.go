package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"errand/internal/text/decode"
)

// decodeText decodes a file and converts its line endings to LF. An error names the cause and the next step.
func decodeText(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte("%PDF-")) {
		return "", errors.New("it is a PDF, not text; save it as plain text in UTF-8")
	}
	text, err := decode.File(data)
	if err != nil {
		return "", err
	}
	text = strings.TrimRight(text, "\x1a") // DOS programs end a file with this character.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if i := strings.IndexFunc(text, isBinary); i >= 0 {
		return "", fmt.Errorf("line %d: control character %U is not text; remove it", strings.Count(text[:i], "\n")+1, text[i])
	}
	return text, nil
}

// isBinary reports whether r is a control character that does not occur in text files.
func isBinary(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\v\f\x1a\x1b", r) }
