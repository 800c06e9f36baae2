package decode

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// ErrNoCharset means that a web page is not UTF-8 and does not name its encoding.
var ErrNoCharset = errors.New("it is not UTF-8, and neither its Content-Type nor its first 1,024 bytes name a known charset")

// Page decodes a web page. The media type and the charset label, which may be empty, are from its Content-Type.
// A byte order mark decides first, then the label, then the declaration in an HTML or XML page. Without any of
// these the page must be UTF-8.
func Page(data []byte, mediaType, label string) (string, error) {
	if label == "" && strings.HasSuffix(mediaType, "xml") {
		label = xmlEncoding(data)
	}
	chosen, name, certain := charset.DetermineEncoding(data, "text/html; charset="+label)
	// These two values are the library's defaults. A <meta> tag counts only in HTML.
	declared := certain || strings.Contains(mediaType, "html") && chosen != charmap.Windows1252 && chosen != encoding.Nop
	switch {
	case utf8.Valid(data) && (!declared || name == "windows-1252"): // Many servers label every page as Latin-1.
		return Output(data), nil
	case !declared && name != "utf-8":
		return "", ErrNoCharset
	case name == "gbk":
		chosen = simplifiedchinese.GB18030 // Browsers decode GBK as this superset.
	}
	text, err := chosen.NewDecoder().Bytes(data)
	return Output(text), err
}

// xmlEncoding returns the encoding in an XML declaration, or "" for UTF-8. A declaration of UTF-16 is ignored,
// because a declaration that could be read as ASCII is not in UTF-16.
func xmlEncoding(data []byte) (label string) {
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(declared string, rest io.Reader) (io.Reader, error) {
		if !strings.HasPrefix(strings.ToLower(declared), "utf-16") {
			label = declared
		}
		return rest, nil
	}
	_, _ = decoder.RawToken() // Only the call to CharsetReader matters.
	return label
}
