package slack

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"errand/internal/text/markdown"
)

func TestRender(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{ // · stands for a zero-width space
		"**a** Map<K,V> <!here> @channel":    "**a** Map<·K,V> <·!here> @channe·l",
		"`<!DOCTYPE a<b> @channel f[0](!x)`": "`<!DOCTYPE a<b> @channel f[0](!x)`",
		"```\n<!channel> <@U1>":              "```\n<·!channel> <·@U1>\n```",
		"[a](!here) [b](@here)":              "[a](·!here) [b](·@her·e)",
	} {
		if got := strings.ReplaceAll(render(src), markdown.ZeroWidthSpace, "·"); got != want {
			t.Errorf("render(%q) = %q, want %q", src, got, want)
		}
	}
}

var liveTag = regexp.MustCompile(`<(@\w|#C|!here|!channel|!everyone|!subteam)`)

func checkRendering(t *testing.T, src string, cut int) {
	t.Helper()
	visible := func(s string) string {
		return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), markdown.ZeroWidthSpace, "")
	}
	for _, got := range []string{render(src), renderDraft(src)} {
		if !strings.HasPrefix(visible(got), visible(src)) || liveTag.MatchString(got) || markdown.UTF16Len(got) > renderedSize(src) {
			t.Fatalf("%q, of size %d, renders as %q", src, renderedSize(src), got)
		}
	}
	if head := src[:min(cut, len(src))]; utf8.ValidString(head) && !strings.HasPrefix(renderDraft(src), renderDraft(head)) {
		t.Fatalf("the draft %q does not extend %q", renderDraft(src), renderDraft(head))
	}
}

func TestSplittingAndRenderingLoseNothing(t *testing.T) {
	t.Parallel()
	// Only the first three pieces have characters that are counted. Markup is not counted, because splitting
	// may repeat it.
	pieces := []string{
		"汉", "🙂", "字 ", "\n", "\n\n", " ", "word ", "**", "`", "\n```\n", "\n````\n", "\n> ", "\n- ", "<", "<@U1>", "<!channel>", "@here", "](", "\xff",
	}
	counted := func(s string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune("汉🙂字", r) {
				return r
			}
			return -1
		}, s)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []int{limits.MaxSize, 900, 700, 500} {
		var src, shown strings.Builder
		for range limit/3 + 300 {
			src.WriteString(pieces[random.IntN(len(pieces))])
		}
		for _, part := range markdown.Split(src.String(), limit, limits.Size) {
			checkRendering(t, part, random.IntN(len(part)))
			if renderedSize(part) > limit {
				t.Fatalf("a part has size %d", renderedSize(part))
			}
			shown.WriteString(render(part))
		}
		if got, want := counted(shown.String()), counted(src.String()); got != want {
			t.Fatalf("%d bytes of text became %d", len(want), len(got))
		}
	}
}

func FuzzRender(f *testing.F) {
	f.Add("`<!here>` [a]( @everyone) <b>\n```\n<@U1>", uint8(20))
	f.Fuzz(func(t *testing.T, src string, cut uint8) { checkRendering(t, src, int(cut)) })
}
