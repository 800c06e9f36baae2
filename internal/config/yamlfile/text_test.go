package yamlfile_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"errand/internal/config/yamlfile"
)

func encodeUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestDecodeTextAcceptsEditorEncodings(t *testing.T) {
	t.Parallel()
	const clean = "一: 一个一个 😀\nb: é\n"
	for _, mark := range []string{"", "\ufeff"} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text := mark + strings.ReplaceAll(clean, "\n", ending)
			for _, data := range []string{text, encodeUTF16(text, binary.LittleEndian), encodeUTF16(text, binary.BigEndian)} {
				got, err := yamlfile.DecodeText([]byte(data))
				if mark == "" && data != text { // UTF-16 without a byte order mark is refused.
					if err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
						t.Errorf("DecodeText(%q) = %q, %v", data, got, err)
					}
				} else if got != clean || err != nil {
					t.Errorf("DecodeText(%q) = %q, %v", data, got, err)
				}
			}
		}
	}
}

func TestDecodeTextErrors(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		"a: 1\r\nb: \xd6\xd0\xce\xc4":   "2:4: this character is not UTF-8",
		"é: caf\xe9":                    "1:7: this character is not UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00": "1:1: this is a zero byte: the file may be binary, UTF-32",
		"\xff\xfea\x00b":                "1:2: this UTF-16 character is damaged",
		"\xff\xfea\x00\x3d\xd8b\x00":    "1:2: this UTF-16 character is damaged",
		"a: 1\nb: x\x00":                "2:5: this is a zero byte",
		"a: 1\nb: x\x1b":                "2:5: control character U+001B",
	} {
		if _, err := yamlfile.DecodeText([]byte(data)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("DecodeText(%q): got %v, want %s", data, err, want)
		}
	}
}
