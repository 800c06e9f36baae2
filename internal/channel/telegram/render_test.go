package telegram

import (
	"slices"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/text/markdown"
)

func TestRender(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		src, text string
		entities  []entity
	}{
		{"🙂 **bold**", "🙂 bold", []entity{{Type: "bold", Offset: 3, Length: 4}}},
		{"[a](https://a.test)", "a", []entity{{Type: "text_link", Length: 1, URL: "https://a.test"}}},
		{"```go\n@x\n```", "@x", []entity{{Type: "pre", Length: 2, Language: "go"}}},
		{"🙂 @name *b*", "🙂 @name b", []entity{{Type: "code", Offset: 3, Length: 5}, {Type: "italic", Offset: 9, Length: 1}}},
		{"```", "```", nil},
	} {
		if text, entities := render(channel.Content{Markdown: test.src}); text != test.text || !slices.Equal(entities, test.entities) {
			t.Errorf("render(%q) = %q, %+v", test.src, text, entities)
		}
	}
	const noMention = "**me@a.test** @ https://a.test/@name"
	if text, entities := render(channel.Content{Markdown: noMention, Plain: true}); text != noMention || entities != nil {
		t.Errorf("plain text became %q, %+v", text, entities)
	}
}

func TestSplittingLosesNothing(t *testing.T) {
	t.Parallel()
	channeltest.CheckSplitting(t, limits, func(content channel.Content) (string, int) {
		text, _ := render(content)
		return text, markdown.UTF16Len(text)
	})
}

// Telegram does not allow a quotation inside another.
func TestLongQuotationIsFolded(t *testing.T) {
	t.Parallel()
	_, entities := render(channel.Content{Markdown: "> " + strings.Repeat("x", channel.LongQuote) + "\n>\n> > inner\n>\n> ```\n> code\n> ```\n\nand\n\n> short"})
	var types []string
	for _, e := range entities {
		types = append(types, e.Type)
	}
	if want := []string{"expandable_blockquote", "pre", "blockquote"}; !slices.Equal(types, want) {
		t.Errorf("got %+v", entities)
	}
}
