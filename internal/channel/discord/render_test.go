package discord

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/text/markdown"
)

// expandPlaceholders turns ´ into a backtick, which a raw string cannot hold, and ¦ into a zero-width space.
var expandPlaceholders = strings.NewReplacer("´", "`", "¦", markdown.ZeroWidthSpace).Replace

var renderings = map[string]string{
	"**bold** _italic_ ~~gone~~ ´a_b´":       "**bold** *italic* ~~gone~~ ´a_b´",
	"**bold** and ***both***":                "**bold** and *¦**both**¦*",
	"# Title\n\n- one\n  1. two":             "**Title**\n\n• one\n   1\\. two",
	"> quoted\n>\n> twice\n\nafter":          "> quoted\n> \n> twice\n\nafter",
	"a_b_c ||x|| 2*3 **open":                 `a\_b\_c \|\|x\|\| 2\*3 \*\*open`,
	"-# small\n\n\\>>> all":                  "\\-# small\n\n\\>>> all",
	"@everyone <@1> <#2> <t:3> :smile:":      `@¦everyone \<@1> \<#2> \<t:3> \:smile:`,
	"´´´go\nif a_b {":                        "´´´go\nif a_b {\n´´´",
	"´´´´a´b\n´´´\ninner\n´´´\n´´´´":         "\\´\\´\\´\\´a\\´b\n\n´´´\ninner\n´´´",
	"~~~a´b\n´´´\ninner\n~~~":                "´´´\n´´¦´\ninner\n´´´",
	"´´a´b´´":                                "´´¦a´b¦´´",
	"| a | 字 |\n|-|-:|\n| b_c | 1 |":         "´´´\na   | 字\n----+---\nb_c |  1\n´´´",
	"see https://a.example/x_y_(z), now":     "see <https://a.example/x_y_(z)>, now",
	"(https://a.example/a_b)。":               "(<https://a.example/a_b>)。",
	"[the docs](https://a.example/x_(y))":    "[the docs](<https://a.example/x_%28y%29>)",
	"[a_b_c](https://a.example)":             `a\_b\_c (<https://a.example>)`,
	"[https://b.example](https://a.example)": "<https://b.example> (<https://a.example>)",
	"[- a](https://a.example)":               `\- a (<https://a.example>)`,
	"<https://a.example/a_b>":                "<https://a.example/a_b>",
	"@[everyone](mailto:a_b@c.example)":      `@¦everyone (a\_b@c.example)`,
	"[run](discord://-/settings) \\[a\\](b)": `run (discord\://-/settings) \[a](b)`,
}

func TestRender(t *testing.T) {
	t.Parallel()
	for src, want := range renderings {
		if got := render(channel.Content{Markdown: expandPlaceholders(src)}); got != expandPlaceholders(want) {
			t.Errorf("%q renders as %q, want %q", expandPlaceholders(src), got, expandPlaceholders(want))
		}
	}
}

func visible(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, markdown.ZeroWidthSpace, "")), " ")
}

// checkRendering renders src as plain text and as Markdown, and returns what Discord would show for the
// Markdown.
func checkRendering(t *testing.T, src string) (shown string) {
	t.Helper()
	text, spans := markdown.Entities(src)
	linked := slices.ContainsFunc(spans, func(s markdown.Span) bool { return s.Style == markdown.Link })
	for _, plain := range []bool{true, false} {
		content, want := render(channel.Content{Markdown: src, Plain: plain}), text
		if plain {
			want = string([]rune(src))
		}
		var triggered []string
		shown, triggered = discordtest.Display(content)
		switch {
		case markdown.UTF16Len(content) > renderedSize(src):
			t.Fatalf("%q measures %d and renders as %q", src, renderedSize(src), content)
		case len(triggered) > 0:
			t.Fatalf("%q renders as %q, which triggers %q", src, content, triggered)
		case (plain || !linked) && visible(shown) != visible(want): // a link may add its address
			t.Fatalf("%q renders as %q and shows as %q, want %q", src, content, shown, want)
		}
	}
	return shown
}

func TestSplittingAndRenderingLoseNothingAndFit(t *testing.T) {
	t.Parallel()
	// Each Q must survive. No Q can follow a code fence on the same line, where it would name a language.
	pieces := strings.Split(expandPlaceholders("Q|Q|Q |Q word. | |  |\t|\n|\n|\n\n|*|**|_|__|x~~|x~|x´|x´´|\n´´´\n|\n´´´go\n|\n~~~~\n|> |- |1. |# |-# |>>> |[|]|\\|:|@|<|"+
		"](https://a.example)|](mailto:a@b.example)|https://a.example/a_b|everyone|<@1>|:smile:|&amp;|中文。|👩‍💻"), "|")
	pieces = append(pieces, "|", "||", "\n\n|a|b|\n|-|-|\n|", "\n\n|a|b|\n|-|-|\n|c|")
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 60 {
		var src strings.Builder
		for range []int{10, 40, 1500}[min(i%30/14, 2)] {
			src.WriteString(pieces[r.IntN(len(pieces))])
		}
		text := 0
		for _, part := range markdown.Split(src.String(), limits.MaxSize, limits.Size) {
			if renderedSize(part) > limits.MaxSize {
				t.Fatalf("a part measures %d", renderedSize(part))
			}
			text += strings.Count(checkRendering(t, part), "Q")
		}
		if want := strings.Count(src.String(), "Q"); text < want { // a table's header may be repeated
			t.Fatalf("%d of %d words are left of %q", text, want, src.String())
		}
	}
}

func FuzzRender(f *testing.F) {
	for src := range renderings {
		f.Add(expandPlaceholders(src))
	}
	f.Fuzz(func(t *testing.T, src string) {
		checkRendering(t, src)
		if got, want := unescape(escape(src)), string([]rune(src)); !strings.Contains(src, "://") && visible(got) != visible(want) {
			t.Fatalf("%q comes back as %q", src, got)
		}
	})
}

func BenchmarkRender(b *testing.B) {
	content := channel.Content{Markdown: strings.Repeat(expandPlaceholders("The **cache** keeps a ´Map<K,V>´; see https://a.example/a_b.\n\n"), 25)}
	for b.Loop() {
		render(content)
	}
}
