package yamlfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// ReadFile reads a file, but no more of it than Text needs to refuse one that is over MaxSize.
func ReadFile(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// DecodeText decodes UTF-8 or UTF-16, with or without a byte order mark, and ends every line with "\n".
// Other encodings cannot be told apart, so they are refused. The error is a Fault with no File.
func DecodeText(data []byte) (string, error) {
	text, faults := decode(data)
	if faults != nil {
		return "", faults[0]
	}
	return text, nil
}

func decode(data []byte) (string, Faults) {
	if len(data) > MaxSize {
		return "", faultAfter("", fmt.Sprintf("the file is larger than the limit of %d MiB", MaxSize>>20))
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return "", faultAfter("", "the file is UTF-32; save it as UTF-8")
	}
	text, whole := string(data), true
	if order := utf16Order(data); order != nil {
		text, whole = fromUTF16(data, order)
	}
	text = strings.TrimLeft(text, "\ufeff")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	for i, r := range text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			return "", faultAfter(text[:i], "this character is not UTF-8: the file may be GBK, Latin-1 or "+
				"another encoding, and guessing which could change its meaning; save it as UTF-8")
		case r < ' ' && r != '\n' && r != '\t':
			return "", faultAfter(text[:i], fmt.Sprintf("control character %U is not text; remove it and save the file as UTF-8", r))
		}
	}
	if !whole {
		return "", faultAfter(text, "the UTF-16 text breaks off in the middle of a character; save the file as UTF-8")
	}
	return text, nil
}

// utf16Order returns nil unless data is UTF-16. Without a byte order mark it goes by the
// punctuation that any such file has, which UTF-16 pairs with a zero byte.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return binary.BigEndian
	}
	var all int
	var paired [2]int // by the mark's place in its pair of bytes
	for i, b := range data {
		if b == '\n' || b == ' ' || b == ':' || b == '=' {
			all++
			if i^1 < len(data) && data[i^1] == 0 {
				paired[i&1]++
			}
		}
	}
	switch {
	case 4*max(paired[0], paired[1]) <= all:
		return nil
	case paired[0] > paired[1]:
		return binary.LittleEndian
	}
	return binary.BigEndian
}

// fromUTF16 decodes data up to its first broken character.
func fromUTF16(data []byte, order binary.ByteOrder) (text string, whole bool) {
	var b strings.Builder
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		b.WriteRune(r)
	}
	return b.String(), len(data) == 0
}

// faultAfter places a problem at the character that follows before.
func faultAfter(before, problem string) Faults {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return Faults{{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Problem: problem}}
}
