package telegram

import (
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// An entity formats a range of text, in UTF-16 units. Unlike markup it cannot fail to parse.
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
	if strings.TrimSpace(text) == "" { // Telegram refuses what a lone "```" renders as
		text, spans = content.Markdown, nil
	}
	for _, span := range spans {
		if span.End > span.Start && (span.Style != markdown.Link || isWebLink(span.URL)) {
			entities = append(entities, entity{entityTypes[span.Style], span.Start, span.End - span.Start, span.URL, span.Language})
		}
	}
	return text, quoteMentions(text, entities)
}

// isWebLink keeps out the likes of tg://user?id=1, which is a mention.
func isWebLink(raw string) bool {
	u, err := url.Parse(raw)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}

// quoteMentions formats each @name as code. Telegram finds mentions in any other text by itself.
func quoteMentions(text string, entities []entity) []entity {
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
		if unit != '@' || literal[start] || start > 0 && isWord(rune(units[start-1])) || inLink(units[:start]) {
			continue
		}
		end := start + 1
		for end < len(units) && !literal[end] && isWord(rune(units[end])) {
			end++
		}
		if end > start+1 {
			entities = append(entities, entity{Type: "code", Offset: start, Length: end - start})
		}
	}
	slices.SortStableFunc(entities, func(a, b entity) int { return a.Offset - b.Offset })
	return entities
}

// inLink reports whether what follows before goes on a bare link, as in https://example.com/@name.
func inLink(before []uint16) bool {
	const longestPrefix = 256
	before = before[max(0, len(before)-longestPrefix):]
	start := len(before)
	for start > 0 && before[start-1] > ' ' && before[start-1] < 0x7f {
		start--
	}
	word := string(utf16.Decode(before[start:]))
	return strings.HasSuffix(word, "/") && isWebLink(word)
}

func isWord(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
