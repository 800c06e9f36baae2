package markdown

import (
	"strings"
	"testing"
)

func TestImagesAsLinks(t *testing.T) {
	for src, want := range map[string]string{
		"see ![a plot](plot.png).":       "see \u200b[🖼 a plot](plot.png).",
		"![](a) !![b](c)":                "\u200b[🖼 ](a) !\u200b[🖼 b](c)",
		"![a ![b](c)](d)":                "\u200b[🖼 a \u200b[🖼 b](c)](d)",
		"| a |\n|-|\n| ![b](c) |":        "| a |\n|-|\n| \u200b[🖼 b](c) |",
		"`![a](b)` vec![1] ![half](":     "`![a](b)` vec![1] ![half](",
		"```\n![a](b)\n```\n> - ![c](d)": "```\n![a](b)\n```\n> - \u200b[🖼 c](d)",
	} {
		if got := ImagesAsLinks(src); got != want {
			t.Errorf("%q became %q, want %q", src, got, want)
		}
	}
}

func TestMarkLineBreaks(t *testing.T) {
	for src, want := range map[string]string{
		"a\nb\n\nc":                "a<br>\nb\n\nc",
		"- **a**\n  b\n- c":        "- **a**<br>\n  b\n- c",
		"```\na\nb\n```\n`c\nd`":   "```\na\nb\n```\n`c\nd`",
		"| a |\n|-|\n| b |\n# c\n": "| a |\n|-|\n| b |\n# c\n",
	} {
		if got := MarkLineBreaks(src, "<br>"); got != want {
			t.Errorf("%q became %q, want %q", src, got, want)
		}
	}
}

func TestCountTables(t *testing.T) {
	const table = "| a | b |\n|---|:-:|\n| 1 | 2 |\n"
	for src, want := range map[string]int{
		"a | b - c":                      0,
		"Heading: one\n---":              0,
		"```\n" + table + "```":          0,
		table + table:                    1,
		table + "\n" + table:             2,
		"> - | a |\n>   |-|\n\n" + table: 2,
		table + "| 1 | 2 | too many |":   1,
	} {
		if got := CountTables(src); got != want {
			t.Errorf("%q has %d tables, want %d", src, got, want)
		}
	}
}

var embedForms = map[string]string{
	"![a](a.png)":                         "[a.png]",
	"one\r\nMEDIA: /tmp/a b.pdf  \r\ntwo": "one\r\n[/tmp/a b.pdf]  \r\ntwo",
	"- ![](<a b.png>)\n\n> MEDIA:c\n":     "- [a b.png]\n\n> [c]\n",
	`![a](plot (1).png "Title")`:          "[plot (1).png]",
	"**MEDIA:`r.txt`**":                   "[r.txt]",
	"**MEDIA:** `my r.txt`":               "[my r.txt]",
	"**MEDIA**: \"r.txt\"":                "[r.txt]",
	"`MEDIA:/a/__init__.py`":              "[/a/__init__.py]",
	"1. _MEDIA：“报告.pdf”_。":                "1. [报告.pdf]",
	"[MEDIA:r.txt]":                       "[r.txt]",
	"MEDIA: [the report](out/r.txt)":      "[out/r.txt]",
	"### MEDIA:<r.txt>":                   "### [r.txt]",
	"**![a](a.png)**":                     "[a.png]",
	"Here it is: MEDIA:out/r.txt.":        "Here it is: [out/r.txt]",
	"Write `MEDIA:r.txt`":                 "",
	"SOCIAL MEDIA: a plan for v1.2":       "",
	"MULTIMEDIA:r.txt":                    "",
	"![a](keep)":                          "",
	"see ![a](a.png)":                     "",
	"![a](a.png) ![b](b.png)":             "",
	"![a](a.png) (the first)":             "",
	"MEDIA:":                              "",
	"Text\n\n    MEDIA:b.txt":             "",
	"```\n![a](a.png)\nMEDIA:b":           "",
}

func TestReplaceEmbeds(t *testing.T) {
	for src, want := range embedForms {
		if want == "" {
			want = src
		}
		if got := ReplaceEmbeds(src, func(target string) (string, bool) { return "[" + target + "]", target != "keep" }); got != want {
			t.Errorf("%q became %q, want %q", src, got, want)
		}
	}
}

func FuzzReplaceEmbeds(f *testing.F) {
	for src := range embedForms {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		const mark = "\x00replaced\x00"
		var targets []string
		got := ReplaceEmbeds(src, func(target string) (string, bool) { targets = append(targets, target); return mark, true })
		before, after := strings.Split(src, "\n"), strings.Split(got, "\n")
		if len(before) != len(after) {
			t.Fatalf("%q became %q", src, got)
		}
		for i, line := range after {
			if line == before[i] {
				continue
			}
			start, _, replaced := strings.Cut(line, mark)
			if !replaced || len(targets) == 0 || !strings.HasPrefix(before[i], start) || !strings.Contains(before[i], targets[0]) {
				t.Fatalf("the line %q became %q, for %q", before[i], line, targets)
			}
			targets = targets[1:]
		}
		if len(targets) > 0 {
			t.Fatalf("%q became %q, with no line for %q", src, got, targets)
		}
	})
}
