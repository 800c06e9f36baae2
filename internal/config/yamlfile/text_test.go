package yamlfile_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"errand/internal/config/yamlfile"
)

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestTextReadsWhatEditorsSave(t *testing.T) {
	t.Parallel()
	const clean = "一: 一个一个 😀\nb: é\n"
	for _, mark := range []string{"", "\ufeff"} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text := mark + strings.ReplaceAll(clean, "\n", ending)
			for _, data := range []string{text, inUTF16(text, binary.LittleEndian), inUTF16(text, binary.BigEndian)} {
				if got, err := yamlfile.DecodeText([]byte(data)); got != clean || err != nil {
					t.Errorf("Text(%q) = %q, %v", data, got, err)
				}
			}
		}
	}
}

func TestTextSaysWhereAndWhyNot(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		"a: 1\r\nb: \xd6\xd0\xce\xc4":   "2:4: this character is not UTF-8",
		"é: caf\xe9":                    "1:7: this character is not UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00": "1:1: the file is UTF-32",
		"\xff\xfea\x00b":                "1:2: the UTF-16 text breaks off",
		"\xff\xfea\x00\x3d\xd8b\x00":    "1:2: the UTF-16 text breaks off",
		"a: 1\nb: x\x00":                "2:5: control character U+0000",
	} {
		if _, err := yamlfile.DecodeText([]byte(data)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("Text(%q): got %v, want %s", data, err, want)
		}
	}
}
