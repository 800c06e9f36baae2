package decode_test

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"unicode/utf16"

	"errand/internal/text/decode"
)

func encodeUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestValidTextIsDecoded(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "a", "一: 😀\r\nb: é\n", strings.Repeat("长😀", 10_000)} {
		marked := "\ufeff" + text
		for _, data := range []string{text, marked, "\ufeff" + marked, encodeUTF16(marked, binary.LittleEndian), encodeUTF16(marked, binary.BigEndian)} {
			if got, err := decode.File([]byte(data)); got != text || err != nil {
				t.Errorf("File(%.40q) = %.40q, %v", data, got, err)
			}
			if got := decode.Output([]byte(data)); got != text {
				t.Errorf("Output(%.40q) = %.40q", data, got)
			}
		}
	}
}

func TestFileAcceptsAReplacementCharacterInUTF8(t *testing.T) {
	t.Parallel()
	if got, err := decode.File([]byte("a\ufffd")); got != "a\ufffd" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFileErrorNamesPositionCauseAndNextStep(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		"a: 1\r\nb: \xd6\xd0\xce\xc4":              "line 2, column 4: this character is not UTF-8",
		"\ufeffé\ufffd caf\xe9":                    "line 1, column 7: this character is not UTF-8",
		"a\xe4\xb8":                                "line 1, column 2: this character is not UTF-8",
		strings.Repeat("é\n", 5000) + "\xff":       "line 5001, column 1: this character is not UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00":            "line 1, column 1: this is a zero byte",
		"\x00\x00\xfe\xff\x00\x00\x00a":            "line 1, column 1: this is a zero byte",
		encodeUTF16("a: é\n", binary.LittleEndian): "line 1, column 2: this is a zero byte",
		"\xff\xfea\x00b":                           "line 1, column 2: this UTF-16 character is damaged",
		"\xff\xfea\x00\x3d\xd8b\x00":               "line 1, column 2: this UTF-16 character is damaged",
	} {
		_, err := decode.File([]byte(data))
		e, ok := errors.AsType[*decode.Error](err)
		if !ok || !strings.HasPrefix(e.Error(), want) || !strings.HasSuffix(e.Problem, "; save it as UTF-8") {
			t.Errorf("File(%.40q): got %v, want %s", data, err, want)
		}
	}
}

func TestOutputReplacesInvalidBytes(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		"caf\xe9 ok":       "caf\ufffd ok",
		"\ufeffa\xff\xffb": "a\ufffdb",
		"\xff\xfea\x00b":   "a\ufffd",
		"a\x00b":           "a\x00b",
	} {
		if got := decode.Output([]byte(data)); got != want {
			t.Errorf("Output(%q) = %q, want %q", data, got, want)
		}
	}
}
