package discord

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"errand/internal/text/markdown"
)

const (
	// inlineMarkup has an effect anywhere. lineMarkup has an effect only after the spaces and digits that
	// start a line.
	inlineMarkup = "\\*_~|`[<"
	lineMarkup   = "#>-."
	// unsafeInLink holds the characters that would end a link or the emphasis around it.
	unsafeInLink = "\\*|`<>\""
	maxEmojiName = 64
)

// escape makes Discord show text literally, with no formatting, mentions or emoji. Links stay links.
func escape(text string) string {
	var out strings.Builder
	out.Grow(len(text) + len(text)/8)
	for atLineStart := true; text != ""; {
		if link := leadingLink(text); link != "" {
			// Links are put in angle brackets. Otherwise a backslash and the text after it would become part
			// of the link.
			out.WriteString("<" + link + ">")
			text, atLineStart = text[len(link):], false
			continue
		}
		r, n := utf8.DecodeRuneInString(text)
		text = text[n:]
		if strings.ContainsRune(inlineMarkup, r) || atLineStart && strings.ContainsRune(lineMarkup, r) ||
			r == ':' && (strings.HasPrefix(text, "//") || completesEmoji(text)) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		if r == '@' && (strings.HasPrefix(text, "everyone") || strings.HasPrefix(text, "here")) {
			out.WriteString(markdown.ZeroWidthSpace)
		}
		atLineStart = r == '\n' || r == '\r' || atLineStart && (r == ' ' || r == '\t' || '0' <= r && r <= '9')
	}
	return out.String()
}

// completesEmoji reports whether text, which follows a colon, completes an emoji name such as :smile:.
func completesEmoji(text string) bool {
	end := strings.IndexFunc(text[:min(len(text), maxEmojiName)], func(r rune) bool { return !markdown.IsWordChar(r) && r != '+' && r != '-' })
	return end > 0 && text[end] == ':'
}

// leadingLink returns the web address at the start of text, without trailing punctuation.
func leadingLink(text string) string {
	if !strings.HasPrefix(text, "https://") && !strings.HasPrefix(text, "http://") {
		return ""
	}
	link := text
	for i, r := range text {
		visible := ' ' < r && r <= '~' || unicode.IsLetter(r)
		if !visible || strings.ContainsRune(unsafeInLink, r) || strings.HasPrefix(text[i:], "~~") {
			link = text[:i]
			break
		}
	}
	link = strings.TrimRight(link, ".,:;!?')]")
	if strings.HasPrefix(text[len(link):], ")") && strings.Count(link, "(") > strings.Count(link, ")") {
		link += ")"
	}
	if strings.HasSuffix(link, "://") {
		return ""
	}
	return link
}

// encodeLink percent-encodes the unsafe bytes in an address, and any tilde that follows another tilde.
func encodeLink(address, unsafe string) string {
	var out strings.Builder
	for i := range len(address) {
		if b := address[i]; b <= ' ' || strings.IndexByte(unsafe, b) >= 0 || b == '~' && strings.HasSuffix(address[:i], "~") {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

// escapePattern matches a backslash escape. It also matches code as a whole, because a backslash is literal
// there.
var escapePattern = regexp.MustCompile("(?s)(```.*?```|``.*?``|`.*?`)|\\\\([[:punct:]])")

// unescape removes the escapes and zero-width spaces from one of the bot's own messages.
func unescape(content string) string {
	return strings.ReplaceAll(escapePattern.ReplaceAllString(content, "$1$2"), markdown.ZeroWidthSpace, "")
}
