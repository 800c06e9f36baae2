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

func TestInert(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{ // · stands for a zero-width space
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
		if got := strings.ReplaceAll(EscapeTags(ticks(src)), zeroWidthSpace, "·"); got != ticks(want) {
			t.Errorf("Inert(%q) = %q, want %q", src, got, want)
		}
	}
}

func checkInert(t rapid.TB, src string) {
	t.Helper()
	got := EscapeTags(src)
	visible := func(s string) string { return strings.ReplaceAll(s, zeroWidthSpace, "") }
	if !strings.HasPrefix(visible(got), visible(src)) || got != parse(src).inert() {
		t.Fatalf("Inert(%q) = %q", src, got)
	}
	if again := EscapeTags(got); again != got {
		t.Fatalf("Inert(%q) = %q, which is not settled: %q", src, got, again)
	}
}

// The judge is a stock GFM parser, without this package's changes.
func TestInertLeavesNoTag(t *testing.T) {
	t.Parallel()
	stock := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	rapid.Check(t, func(t *rapid.T) {
		src := soup.Draw(t, "src")
		checkInert(t, src)
		got := EscapeTags(src)
		walk(stock.Parse(text.NewReader([]byte(got))), func(n ast.Node) bool {
			live := n.Kind() == ast.KindRawHTML || n.Kind() == ast.KindHTMLBlock
			if words, ok := n.(*ast.Text); ok {
				for i := words.Segment.Start; i < words.Segment.Stop; i++ {
					live = live || got[i] == '<' && !strings.HasPrefix(got[i+1:], zeroWidthSpace)
				}
			}
			if live {
				t.Fatalf("Inert(%q) = %q has a tag", src, got)
			}
			return n.Kind() != ast.KindCodeSpan
		})
	})
}

func TestVerbatim(t *testing.T) {
	t.Parallel()
	for _, want := range []string{"rm -rf *.go <@all>", "a\n```\n**b**\n`````", `"\n" &amp; 😀`} {
		src := CodeBlock(want)
		text, spans := Entities(src)
		if text != want || len(spans) != 1 || spans[0] != (Span{Style: Pre, End: UTF16Len(want)}) || EscapeTags(src) != src {
			t.Errorf("Verbatim(%q) renders as %q, %+v", want, text, spans)
		}
	}
}

func FuzzInert(f *testing.F) {
	f.Add(answer)
	f.Add("> - ```\n>   <a>")
	f.Fuzz(func(t *testing.T, src string) { checkInert(t, src) })
}
