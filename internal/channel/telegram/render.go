package telegram

import (
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// An entity formats a range of text, measured in UTF-16 units. Entities are used instead of markup because
// they cannot fail to parse.
type entity struct {
	Type     string `json:"type"`
	Offset   int    `json:"offset"`
	Length   int    `json:"length"`
	URL      string `json:"url,omitempty"`
	Language string `json:"language,omitempty"`
}

var entityTypes = [...]string{
	markdown.Bold:   "bold",
	markdown.Italic: "italic",
	markdown.Strike: "strikethrough",
	markdown.Code:   "code",
	markdown.Pre:    "pre",
	markdown.Link:   "text_link",
	markdown.Quote:  "blockquote",
}

func size(src string) int {
	text, _ := markdown.Entities(src)
	return max(markdown.UTF16Len(src), markdown.UTF16Len(text))
}

func render(content channel.Content) (text string, entities []entity) {
	var spans []markdown.Span
	if !content.Plain {
		text, spans = markdown.Entities(content.Markdown)
	}
	if strings.TrimSpace(text) == "" { // A lone "```" renders as empty text, which Telegram rejects.
		text, spans = content.Markdown, nil
	}
	for _, span := range spans {
		if span.Style == markdown.Quote && span.End-span.Start >= channel.LongQuote {
			entities = append(entities, entity{Type: "expandable_blockquote", Offset: span.Start, Length: span.End - span.Start})
			continue
		}
		if span.End > span.Start && (span.Style != markdown.Link || isWebLink(span.URL)) {
			entities = append(entities, entity{entityTypes[span.Style], span.Start, span.End - span.Start, span.URL, span.Language})
		}
	}
	return text, disableMentions(text, entities)
}

// isWebLink reports whether raw is an HTTP URL. Other links are not safe: tg://user?id=1 is a mention.
func isWebLink(raw string) bool {
	u, err := url.Parse(raw)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}

// disableMentions formats each @name as code, because Telegram treats an @name in any other text as a
// mention.
func disableMentions(text string, entities []entity) []entity {
	if !strings.Contains(text, "@") {
		return entities
	}
	units := utf16.Encode([]rune(text))
	literal := make([]bool, len(units))
	for _, e := range entities {
		if e.Type == "code" || e.Type == "pre" || e.Type == "text_link" {
			for i := e.Offset; i < e.Offset+e.Length; i++ {
				literal[i] = true
			}
		}
	}
	for start, unit := range units {
		if unit != '@' || literal[start] || start > 0 && markdown.IsWordChar(rune(units[start-1])) || endsInURLPath(units[:start]) {
			continue
		}
		end := start + 1
		for end < len(units) && !literal[end] && markdown.IsWordChar(rune(units[end])) {
			end++
		}
		if end > start+1 {
			entities = append(entities, entity{Type: "code", Offset: start, Length: end - start})
		}
	}
	slices.SortStableFunc(entities, func(a, b entity) int { return a.Offset - b.Offset })
	return entities
}

// endsInURLPath reports whether the text ends with a bare URL and a slash. An @ that follows is then part of
// the URL, as in https://example.com/@name.
func endsInURLPath(before []uint16) bool {
	const longestPrefix = 256
	before = before[max(0, len(before)-longestPrefix):]
	start := len(before)
	for start > 0 && before[start-1] > ' ' && before[start-1] < 0x7f {
		start--
	}
	word := string(utf16.Decode(before[start:]))
	return strings.HasSuffix(word, "/") && isWebLink(word)
}
