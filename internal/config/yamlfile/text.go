package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"errand/internal/text/decode"
)

// ReadFile reads at most MaxSize+1 bytes of a file. That is enough for DecodeText to reject a file that is too
// large.
func ReadFile(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// DecodeText decodes a file as decode.File does, and ends every line with "\n". The error is a Fault with no File.
func DecodeText(data []byte) (string, error) {
	text, faults := decodeText(data)
	if faults != nil {
		return "", faults[0]
	}
	return text, nil
}

func decodeText(data []byte) (string, Faults) {
	if len(data) > MaxSize {
		return "", faultAfter("", fmt.Sprintf("the file is larger than the limit of %d MiB", MaxSize>>20))
	}
	text, err := decode.File(data)
	if e, ok := errors.AsType[*decode.Error](err); ok {
		return "", Faults{{Line: e.Line, Column: e.Column, Problem: e.Problem}}
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if i := strings.IndexFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }); i >= 0 {
		return "", faultAfter(text[:i], fmt.Sprintf("control character %U is not text; remove it and save the file as UTF-8", text[i]))
	}
	return text, nil
}

// faultAfter returns one fault, positioned at the character that follows the text before.
func faultAfter(before, problem string) Faults {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return Faults{{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Problem: problem}}
}
