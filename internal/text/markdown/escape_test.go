package markdown

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

func TestEscapeTags(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{ // A · represents a zero-width space.
		"Map<K,V> <@all> \\<think>":    "Map<·K,V> <·@all> \\<·think>",
		"´<a>´ <a> ´<b>":               "´<a>´ <·a> ´<·b>",
		"\\´<a>´":                      "\\´<·a>´",
		"´´´<a>\n<b>\n´´´\n<c>":        "´´´<·a>\n<b>\n´´´\n<·c>",
		"´´´´\n´´´\n<a>":               "´´´´\n´´´\n<a>\n´´´´",
		"> 1. ~~~\n>    <a>\n":         "> 1. ~~~\n>    <a>\n>    ~~~",
		"> ´´´\n> <a>\n<b>":            "> ´´´\n> <a>\n<·b>",
		"|a|b|\n|-|-|\n|´x|<@all>´|":   "|a|b|\n|-|-|\n|´x|<·@all>´|",
		"|a|b|\n|-|-|\n|´x|<@all>´|z|": "|a|b|\n|-|-|\n|´x|<·@all>´|z|",
	} {
		if got := strings.ReplaceAll(EscapeTags(withBackticks(src)), ZeroWidthSpace, "·"); got != withBackticks(want) {
			t.Errorf("EscapeTags(%q) = %q, want %q", src, got, want)
		}
	}
}

func checkEscapeTags(t rapid.TB, src string) {
	t.Helper()
	got := EscapeTags(src)
	visible := func(s string) string { return strings.ReplaceAll(s, ZeroWidthSpace, "") }
	if !strings.HasPrefix(visible(got), visible(src)) || got != parse(src).escapeTags() {
		t.Fatalf("EscapeTags(%q) = %q", src, got)
	}
	if again := EscapeTags(got); again != got {
		t.Fatalf("EscapeTags(%q) = %q, and a second call gives: %q", src, got, again)
	}
}

// The output is checked with a standard GFM parser, without this package's changes.
func TestEscapeTagsLeavesNoTag(t *testing.T) {
	t.Parallel()
	stock := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	rapid.Check(t, func(t *rapid.T) {
		src := randomMarkdown.Draw(t, "src")
		checkEscapeTags(t, src)
		got := EscapeTags(src)
		walk(stock.Parse(text.NewReader([]byte(got))), func(n ast.Node) bool {
			live := n.Kind() == ast.KindRawHTML || n.Kind() == ast.KindHTMLBlock
			if words, ok := n.(*ast.Text); ok {
				for i := words.Segment.Start; i < words.Segment.Stop; i++ {
					live = live || got[i] == '<' && !strings.HasPrefix(got[i+1:], ZeroWidthSpace)
				}
			}
			if live {
				t.Fatalf("EscapeTags(%q) = %q has a tag", src, got)
			}
			return n.Kind() != ast.KindCodeSpan
		})
	})
}

func TestCodeBlock(t *testing.T) {
	t.Parallel()
	for _, want := range []string{"rm -rf *.go <@all>", "a\n```\n**b**\n`````", `"\n" &amp; 😀`} {
		src := CodeBlock(want)
		text, spans := Entities(src)
		if text != want || len(spans) != 1 || spans[0] != (Span{Style: Pre, End: UTF16Len(want)}) || EscapeTags(src) != src {
			t.Errorf("CodeBlock(%q) renders as %q, %+v", want, text, spans)
		}
	}
}

func FuzzEscapeTags(f *testing.F) {
	f.Add(sampleAnswer)
	f.Add("> - ```\n>   <a>")
	f.Fuzz(func(t *testing.T, src string) { checkEscapeTags(t, src) })
}

func TestMapOutsideCode(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{
		"a ´b´ c ´d":               "A ´b´ C ´D",
		"a\n´´´go\nb\n´´´\nc":      "A\n´´´GO\nb\n´´´\nC",
		"a\n\n    b\n\n> ~~~\n> c": "A\n\n    b\n\n> ~~~\n> c",
	} {
		if got := MapOutsideCode(withBackticks(src), strings.ToUpper); got != withBackticks(want) {
			t.Errorf("MapOutsideCode(%q) = %q, want %q", src, got, want)
		}
	}
}
