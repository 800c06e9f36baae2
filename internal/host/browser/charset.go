package browser

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sampleSize is how many bytes are searched for a declaration, or judged for a guess.
const sampleSize = 64 << 10

var declaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)<(?:meta\s[^>]*charset|\?xml\s[^>]*encoding)\s*=\s*["']?\s*([\w-]+)`)
})

// decode returns a body as UTF-8. It goes by a byte order mark, then the header's charset, then the
// page's own declaration, and last by the look of the bytes.
func decode(body []byte, charset, kind string) string {
	chosen, _ := htmlindex.Get(charset)
	if chosen == nil && (isHTML(kind) || strings.HasSuffix(kind, "xml")) {
		// What could be read as ASCII is not UTF-16, whatever it says.
		if found := declaration().FindSubmatch(body[:min(len(body), sampleSize)]); found != nil && !strings.HasPrefix(strings.ToLower(string(found[1])), "utf-16") {
			chosen, _ = htmlindex.Get(string(found[1]))
		}
	}
	switch {
	case (chosen == nil || chosen == charmap.Windows1252) && utf8.Valid(body): // Servers say Latin-1 by default.
		chosen = unicode.UTF8
	case chosen == nil:
		chosen = guessEncoding(body)
	case chosen == simplifiedchinese.GBK:
		chosen = simplifiedchinese.GB18030 // as browsers do
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(chosen.NewDecoder()), body) // A bad byte becomes U+FFFD.
	return string(text)
}

func guessEncoding(body []byte) encoding.Encoding {
	// A long head of scripts and styles tells nothing.
	start := 0
	for start < len(body) && body[start] < utf8.RuneSelf {
		start++
	}
	sample := body[max(0, start-100):min(len(body), start+sampleSize)]
	var guess encoding.Encoding
	best, err := chardet.NewHtmlDetector().DetectBest(sample)
	if err == nil {
		guess, _ = htmlindex.Get(strings.Replace(best.Charset, "GB-", "GB", 1))
	}
	switch {
	case guess != nil && best.Confidence > 50:
		return guess
	case fitsGB2312(sample): // A line or two of Chinese is too little for statistics.
		return simplifiedchinese.GB18030
	case guess != nil && best.Confidence > 20:
		return guess
	}
	return charmap.Windows1252
}

// fitsGB2312 reports whether the high bytes all come in pairs.
func fitsGB2312(sample []byte) bool {
	for i := 0; i < len(sample)-1; i++ {
		if sample[i] >= utf8.RuneSelf {
			if i++; sample[i] < utf8.RuneSelf {
				return false
			}
		}
	}
	return true
}
