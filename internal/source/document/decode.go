package document

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
)

var errNotText = errors.New("it is not text")

// decode reads UTF-8, UTF-16 or GB18030, with or without a byte order mark, and ends each line with "\n".
func decode(data []byte) (text string, err error) {
	switch order := utf16Order(data); {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return "", errors.New("it is UTF-32")
	case order != nil:
		text, err = fromUTF16(data, order)
	case bytes.HasPrefix(data, []byte("%PDF-")), bytes.ContainsFunc(data, isBinary):
		return "", errNotText
	case utf8.Valid(data):
		text = string(data)
	default:
		text, err = fromGB18030(data)
	}
	text = strings.TrimRight(strings.TrimLeft(text, "\ufeff"), "\x1a") // DOS ends a file so
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), err
}

// isBinary reports whether r is a control character that no text has.
func isBinary(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1a\x1b", r) }

// utf16Order returns nil unless data looks like UTF-16. Without a byte order mark it goes by the
// spaces and line ends, which UTF-16 pairs with a zero byte.
func utf16Order(data []byte) binary.ByteOrder {
	balance := 0
	for i := 0; i+1 < len(data); i += 2 {
		switch unit := binary.LittleEndian.Uint16(data[i:]); {
		case i == 0 && unit == 0xfeff:
			return binary.LittleEndian
		case i == 0 && unit == 0xfffe:
			return binary.BigEndian
		case unit == '\n' || unit == '\r' || unit == ' ':
			balance++
		case unit == '\n'<<8 || unit == '\r'<<8 || unit == ' '<<8:
			balance--
		}
	}
	switch {
	case balance > 0:
		return binary.LittleEndian
	case balance < 0:
		return binary.BigEndian
	}
	return nil
}

func fromUTF16(data []byte, order binary.ByteOrder) (string, error) {
	units := make([]uint16, len(data)/2)
	for i := range units {
		if units[i] = order.Uint16(data[2*i:]); isBinary(rune(units[i])) {
			return "", errNotText
		}
	}
	text := string(utf16.Decode(units))
	if len(data)%2 != 0 || strings.Count(text, "\ufffd") > countOf(units, 0xfffd) {
		return "", errNotText
	}
	return text, nil
}

func countOf(units []uint16, wanted uint16) (count int) {
	for _, unit := range units {
		if unit == wanted {
			count++
		}
	}
	return count
}

// fromGB18030 reads what is not UTF-8. It refuses the two things that would most often pass for
// GB18030 and be misread: UTF-8 with a few broken bytes, and a Western code page, whose accented
// letters become Chinese characters that stand alone.
func fromGB18030(data []byte) (string, error) {
	var whole, broken, firstBroken int
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			if broken++; broken == 1 {
				firstBroken = at
			}
		} else if size > 2 {
			whole++
		}
		at += size
	}
	text, err := simplifiedchinese.GB18030.NewDecoder().String(string(data))
	if err != nil || whole > 2*broken || strings.ContainsRune(text, utf8.RuneError) || hanStandsAlone(text) {
		return "", fmt.Errorf("line %d is not UTF-8, and the file is neither UTF-16 nor GB18030", bytes.Count(data[:firstBroken], []byte("\n"))+1)
	}
	return text, nil
}

// hanStandsAlone reports whether most Chinese characters of a text have only ASCII beside them.
func hanStandsAlone(text string) bool {
	balance := 0
	for stretch := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < utf8.RuneSelf }) {
		if first, size := utf8.DecodeRuneInString(stretch); size < len(stretch) {
			balance -= utf8.RuneCountInString(stretch)
		} else if unicode.Is(unicode.Han, first) {
			balance++
		}
	}
	return balance > 0
}
