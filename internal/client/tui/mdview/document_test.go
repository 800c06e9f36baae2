package mdview

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"errand/internal/client/tui/cells"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		_ = flag.Set(name, value)
	}
	m.Run()
}

func allLines(d *Document, ruler cells.Layout) (lines []cells.Line) {
	for i := range d.Len() {
		lines = append(lines, d.Row(i, ruler)...)
	}
	return lines
}

func TestLayout(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"headings", "# One #\nTwo\n===\nThree\n---\n#no", "One\nTwo\nThree\n#no"},
		{"blank lines", "\n\na\r\n\r\n\r\nb\n\n", "a\n\nb"},
		{"emphasis over two lines", "**a\nb** 2*3*4", "a\nb 2*3*4"},
		{"formulas", `\(a_1\) $b*c*d$`, `\(a_1\) $b*c*d$`},
		{"links", "[a](https://b.c) <https://d.e>", "a (https://b.c) https://d.e"},
		{"lists", "9. a\n   - b that goes on and on and on\nlazy\n\n10. c\n\n    d", "9. a\n   • b that goes on and on\n     and on\n     lazy\n\n10. c\n\n    d"},
		{"a year is no list", "It was\n1984. Then", "It was\n1984. Then"},
		{"quotes", "> a\n>\n> > b\n\nc", "▎ a\n▎\n▎ ▎ b\n\nc"},
		{"rule", "a\n\n* * *", "a\n\n" + strings.Repeat("─", 28)},
		{"longer fence", "````md\n```\n# a\n````\nb", "╭─ md\n│ ```\n│ # a\n╰─\nb"},
		{"indented code", "    a\n\n    b\n\nc", "╭─\n│ a\n│\n│ b\n╰─\n\nc"},
		{"a fence ends with its item", "- ```\n  a\nb", "• ╭─\n  │ a\n  ╰─\nb"},
		{"cells", "x\n| # of | b\n|-|-:\n| - a | `1\\|2`\n|c<br>d\ne | f | g", "x\n# of │     b\n─────┼──────\n- a  │   1|2\nc    │\nd    │\ne    │ f | g"},
		{"too narrow a table", "|alphabet|b|c|\n|-|-|-|\n|1|something|otherwise at last|", "alphabet · b · c\n────────\nalphabet: 1\nb: something\nc: otherwise at last"},
		{"no line begins with a stop", "一二三四五六七八九十一二三四。五", "一二三四五六七八九十一二三\n四。五"},
	} {
		var got []string
		for _, line := range allLines(Markdown(c.source), cells.Layout{Width: 28}) {
			got = append(got, strings.TrimRight(line.String(), " "))
		}
		if shown := strings.Join(got, "\n"); shown != c.want {
			t.Errorf("%s:\n%s\nwant:\n%s", c.name, shown, c.want)
		}
	}
}

func TestHighlighting(t *testing.T) {
	marks := map[cells.Style]string{cells.Keyword: "k", cells.Success: "s", cells.Muted: "c", cells.Warning: "n", cells.Accent: "a", cells.Error: "x"}
	for source, want := range map[string]string{
		"Go\nif f(\"a\\\"//\", 1) /* b\n\nc */ iffy `\nif`": `k<if> a<f>(s<"a\"//">, n<1>) c</* b>||c<c */> iffy s<` + "`>|s<if`>",
		"sh\necho $# 'a' # b":                               "echo $# s<'a'> c<# b>",
		"sql\nSelect 'a' -- b":                              "k<Select> s<'a'> c<-- b>",
		"yaml\nmax-turns: it's 2":                           "a<max-turns>: it's n<2>",
		"diff\n-a\n+b":                                      "x<-a>|s<+b>",
		"unknown\nif 1":                                     "if 1",
	} {
		var got []string
		for _, line := range allLines(Markdown("~~~"+source), cells.Layout{Width: 80})[1:] {
			var marked strings.Builder
			for _, span := range line[2:] { // Skip the margin and the gutter.
				if mark := marks[span.Style]; mark != "" {
					span.Text = mark + "<" + span.Text + ">"
				}
				marked.WriteString(span.Text)
			}
			got = append(got, marked.String())
		}
		if marked := strings.Join(got, "|"); marked != want {
			t.Errorf("got %s\nwant %s", marked, want)
		}
	}
}

var (
	linePrefixes = []string{"", "", "", "- ", "1. ", "2) ", "> ", "  ", "   ", "    ", "# "}
	bodies       = []string{
		"", "", "plain words that go on for a while", "```", "```go", "~~~", "````", "---", "===", "-", "**bold", "more** `code`",
		"| a | 中文 |", "|---|:-:|", "| a | b |\n|-|-|\n| 1 | 2 |\n| 👨‍👩‍👧‍👦 wider than before | ⚠️ |", "/* open", "close */ \"text\"", "[a](https://b.c/d)",
		"这是一段没有空格的中文，它需要在任何地方换行。", "e\u0301\u0302 👍🏽 🇨🇳 स्ते",
	}
	edgeCases = []string{"\tx", "a\r", "\x1b[2J&#27;", "\xff", strings.Repeat("长", maxRowBytes/2), strings.Repeat("word ", maxRowBytes/4)}
)

func sources(bodies []string) *rapid.Generator[string] {
	line := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(linePrefixes), 0, 2).Draw(t, "starts"), "") + rapid.SampledFrom(bodies).Draw(t, "body")
	})
	return rapid.Map(rapid.SliceOfN(line, 1, 25), func(lines []string) string { return strings.Join(lines, "\n") })
}

func layouts() *rapid.Generator[cells.Layout] {
	return rapid.Custom(func(t *rapid.T) cells.Layout {
		return cells.Layout{Width: rapid.IntRange(24, 200).Draw(t, "width"), Method: ansi.Method(rapid.IntRange(0, 1).Draw(t, "method"))}
	})
}

// The test lays out the document after each piece, and at changing widths, as a terminal does.
func TestStreamedDocumentMatchesCompleteDocument(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		source, ruler := sources(slices.Concat(bodies, bodies, bodies, edgeCases)).Draw(t, "source"), layouts().Draw(t, "ruler")
		cuts := rapid.SliceOfN(rapid.IntRange(0, len(source)), 1, 12).Draw(t, "cuts")
		slices.Sort(cuts)
		streamed, from := &Document{}, 0
		for _, cut := range append(cuts, len(source)) {
			streamed.Append(source[from:cut])
			allLines(streamed, ruler.Narrow(cut%5/4))
			from = cut
		}
		streamed.Close()
		got, want := cells.Dark.Render(allLines(streamed, ruler), ruler), cells.Dark.Render(allLines(Markdown(source), ruler), ruler)
		if got != want {
			t.Fatalf("streamed:\n%s\nin one go:\n%s", got, want)
		}
	})
}

func TestNoLineIsTooWide(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		source, ruler := sources(slices.Concat(bodies, bodies, edgeCases)).Draw(t, "source"), layouts().Draw(t, "ruler")
		for _, line := range allLines(Markdown(source), ruler) {
			if width := ruler.Method.StringWidth(line.String()); width > ruler.Width || strings.ContainsAny(line.String(), "\x1b\r\n\t") {
				t.Fatalf("%q has %d cells", line, width)
			}
		}
	})
}

func TestCodeBlocksMatchGoldmark(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		source := sources(slices.DeleteFunc(slices.Clone(bodies), func(body string) bool { return strings.Contains(body, "|") || body == "-" || body == "" })).Draw(t, "source")
		var got, want []string
		_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader([]byte(source))), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && (n.Kind() == ast.KindFencedCodeBlock || n.Kind() == ast.KindCodeBlock) {
				want = append(want, strings.TrimSuffix(string(n.Lines().Value([]byte(source))), "\n"))
			}
			return ast.WalkContinue, nil
		})
		for _, code := range Markdown(source).Code() {
			got = append(got, code.Text)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the code is %q, want %q", got, want)
		}
	})
}

func TestALongLineOfCodeIsCopiedWhole(t *testing.T) {
	code := "a\n" + strings.Repeat("长 ", 2*maxRowBytes) + "\n\tb"
	if got := Markdown("```js\n" + code + "\n```").Code(); len(got) != 1 || got[0] != (Code{"js", code}) {
		t.Errorf("got %.80q", got)
	}
}
