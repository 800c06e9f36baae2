package markdown

import "testing"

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
