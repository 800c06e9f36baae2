package channeltest

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// Each template puts one numbered word into complete or incomplete Markdown.
var wordTemplates = []string{
	"%s ", "%s. ", "%s\n\n", "**%s** ", "**%s ", "`%s` ", "🙂%s汉字 ", "@all %s ", "<@1> %s <b> ", "a_b %s\xff ", "[%s](https://a.test) ",
	"\n- %s", "\n> %s\n", "\n# %s\n", "\n```\n%s\n", "\n\n| a | b |\n|-|-|\n| %s | 字 |\n\n", "\n\n---\n\n%s ",
}

// CheckSplitting splits seeded random texts. It checks that every part fits the limits, and that the parts
// contain every word once and in order. render returns a part's text and its size as the platform counts it.
func CheckSplitting(t *testing.T, limits channel.Limits, render func(channel.Content) (text string, size int)) {
	t.Helper()
	numbered := regexp.MustCompile(`w\d+w`)
	length := limits.MaxSize * 5 / 4
	for seed := range uint64(8) {
		if seed == 1 { // A smaller limit gives more cuts from less text.
			limits.MaxSize = min(limits.MaxSize, 1000)
			length = 3 * limits.MaxSize
		}
		random := rand.New(rand.NewPCG(seed, 0))
		var src strings.Builder
		var words []string
		for src.Len() < length {
			word := fmt.Sprintf("w%dw", len(words))
			words = append(words, word)
			fmt.Fprintf(&src, wordTemplates[random.IntN(len(wordTemplates))], word)
		}
		parts := markdown.Split(src.String(), limits.MaxSize, limits.Size)
		for _, plain := range []bool{false, true} {
			var shown []string
			for _, part := range parts {
				text, size := render(channel.Content{Markdown: part, Plain: plain})
				if size > limits.Size(part) || size > limits.MaxSize {
					t.Fatalf("seed %d (plain: %t): a part measured as %d came to %d", seed, plain, limits.Size(part), size)
				}
				shown = append(shown, numbered.FindAllString(text, -1)...)
			}
			if !slices.Equal(shown, words) {
				t.Fatalf("seed %d (plain: %t): %d words became %d, or changed places", seed, plain, len(words), len(shown))
			}
		}
	}
}
