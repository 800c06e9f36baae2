package markdown

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestEntities(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{
		"😀 **b** *i* _j_ ~~s~~ ´c´":                "😀 {b:b} {i:i} {i:j} {s:s} {c:c}",
		"***both***":                               "{i:{b:both}}",
		"**a**/**b**":                              "{b:a}/{b:b}",
		"**注意：**中文":                                "{b:注意：}中文",
		"**run ´ls´ now**":                         "{b:run} {c:ls} {b:now}",
		"# Title\ntext":                            "{b:Title}\n\ntext",
		"- a\n  - b\n    c\n- d":                   "• a\n   • b\n      c\n• d",
		"3. a\n   ´´´sh\n   ls\n   ´´´\n4. b":      "3. a\n{pre sh:ls}\n4. b",
		"> a\n> > b":                               "{q:a\n\nb}",
		"[´a´ **b**](https://x.example/?a&amp;b)":  "{a https://x.example/?a&b:a {b:b}}",
		"<https://x.example>":                      "{a https://x.example:https://x.example}",
		"![](https://x.example/a.png)":             "{a https://x.example/a.png:https://x.example/a.png}",
		"[boss](tg://user?id=1)":                   "boss (tg://user?id=1)",
		"[dev](http://localhost:80)":               "dev (http://localhost:80)",
		`\*a\* &lt; &#20013; &amp;lt; C:\\Users`:   `*a* < 中 &lt; C:\Users`,
		"|a|n|\n|-|-:|\n|中文|1|\n|x\\|y|22|":        "{pre:a    | n\n-----+---\n中文 |  1\nx|y  | 22}",
		"|a|b|\n|-|-|\n|[x](https://x.example)|y|": "{b:a | b}\n{a https://x.example:x} | y",
		"´´´´md\n´´´go\nx\n´´´\n´´´´":              "{pre md:´´´go\nx\n´´´}",
		"a\n´´´go\nif x {\n\ty":                    "a\n\n{pre go:if x {\n\ty}",
		"a\r\nb\xff":                               "a\nb\ufffd",
		" \n\t":                                    "",
	} {
		if got := showSpans(withBackticks(src)); got != withBackticks(want) {
			t.Errorf("%q renders as %q, want %q", src, got, want)
		}
	}
}

func TestTextThatLooksLikeMarkupIsUnchanged(t *testing.T) {
	t.Parallel()
	for _, src := range []string{
		"Map<K,V>", "vector<std::string>", "a_b_c", "2*3*4", "x**2 + y**2", "(a+b)*(c+d)*(e+f)", "__init__.py and __main__",
		"an **unclosed bold", "src/*.go, lib/*.go and **/*.md", "1~2, 3~4", "handlers[name](request)", "[1]: https://x.example",
		`C:\Users\me\_new\.config`, `\\server\share\[1]`, "C:\\dir\\\nnext", `C:\.cache`, "<div>\n<!-- note -->\n</div>",
		"?a=1&copy=2", "|a|\n|-|\n|b|extra|", "```", "#", ">",
	} {
		if got := showSpans(src); got != src {
			t.Errorf("%q renders as %q", src, got)
		}
	}
}

// checkEntities checks the guarantees in the documentation of Entities.
func checkEntities(t rapid.TB, src string) {
	t.Helper()
	text, spans := Entities(src)
	if !utf8.ValidString(text) || text != strings.TrimSpace(text) || (text == "") != isBlank(src) {
		t.Fatalf("%q renders as %q", src, text)
	}
	units := utf16.Encode([]rune(text))
	splitsPair := func(i int) bool { return i < len(units) && units[i]&0xFC00 == 0xDC00 }
	isCode := func(s Span) bool { return s.Style == Code || s.Style == Pre }
	for i, s := range spans {
		if s.Start < 0 || s.Start >= s.End || s.End > len(units) || splitsPair(s.Start) || splitsPair(s.End) {
			t.Fatalf("%q: span %+v does not fit %q", src, s, text)
		}
		if url := strings.ToLower(s.URL); s.Style == Link && !strings.HasPrefix(url, "http") && !strings.HasPrefix(url, "mailto:") {
			t.Fatalf("%q links to %q", src, s.URL)
		}
		for _, outer := range spans[:i] {
			if s.Start < outer.End && (s.Start < outer.Start || s.End > outer.End || s.Style == outer.Style ||
				isCode(outer) || isCode(s) && outer.Style != Quote) {
				t.Fatalf("%q: span %+v cannot lie in %+v", src, s, outer)
			}
		}
	}
	if slow, slowSpans := render(src); slow != text || len(slowSpans) != len(spans) {
		t.Fatalf("%q renders as %q when parsed and as %q when not", src, slow, text)
	}
}

func TestEveryPrefixRendersValidly(t *testing.T) {
	t.Parallel()
	for i := range len(sampleAnswer) + 1 {
		checkEntities(t, sampleAnswer[:i])
		checkEscapeTags(t, sampleAnswer[:i])
	}
}

func TestRenderingLosesNoText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		src := randomMarkdown.Draw(t, "src")
		checkEntities(t, src)
		text, _ := Entities(src)
		want := strings.Count(src, "Q")
		d := parse(src)
		for _, f := range d.fences { // The text after an opening fence is the language, which is not shown.
			_, end := d.lineAround(f.at)
			want -= strings.Count(src[f.at:end], "Q")
		}
		if got := strings.Count(text, "Q"); got < want {
			t.Fatalf("%d of %d words of %q are in %q", got, want, src, text)
		}
	})
}

func TestFastPathsEqualParsing(t *testing.T) {
	t.Parallel()
	plain := rapid.StringOfN(rapid.RuneFrom([]rune("aaab中😀1.)]!#>-+=:|  \n\n\u00a0\u3000\x00")), 0, 12, -1)
	rapid.Check(t, func(t *rapid.T) {
		for _, src := range rapid.SliceOfN(plain, 20, 20).Draw(t, "texts") {
			checkEntities(t, src)
			checkEscapeTags(t, src)
		}
	})
}

func TestPlainTextAllocatesNothing(t *testing.T) {
	const src = "Done: 3 files changed (see above).\n\n好的，已经完成。 "
	allocs := testing.AllocsPerRun(10, func() {
		if text, _ := Entities(src); text != strings.TrimRightFunc(src, unicode.IsSpace) || EscapeTags(src) != src {
			t.Error("plain text changed")
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations, want none", allocs)
	}
}

func FuzzEntities(f *testing.F) {
	f.Add(sampleAnswer)
	f.Add("- **a `b`** [c](d)\n\t> e\\\n")
	f.Fuzz(func(t *testing.T, src string) { checkEntities(t, src) })
}
