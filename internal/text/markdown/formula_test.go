package markdown

import (
	"strings"
	"testing"
)

func TestFormulasAsCode(t *testing.T) {
	for src, want := range map[string]string{
		`So \(a_1 * b_2\) and $$x_1 * y_2 \{z\}$$.`:  "So `\\(a_1 * b_2\\)` and `$$x_1 * y_2 \\{z\\}$$`.",
		"- Sum:\n  \\[\n  a\n  - b \\\\\n  \\]":      "- Sum:\n  `\\[`\n  `a`\n  `- b \\\\`\n  `\\]`",
		"> $$\r\n> a\r\n> =\r\n> $$":                 "> `$$`\r\n> `a`\r\n> `=`\r\n> `$$`",
		`\begin{align*} a &= b \\ c \end{align*}`:    "`\\begin{align*} a &= b \\\\ c \\end{align*}`",
		"面积$a_1*b_1$，**$\\pi$**":                     "面积`$a_1*b_1$`，**`$\\pi$`**",
		"`x`\\(a\\)\\(b\\)`y`":                       "`x`\u200b`\\(a\\)`\u200b`\\(b\\)`\u200b`y`",
		"$5 is *less* than $6, and **$7**-**$8**":    "",
		"$MY_DIR/$NAME and $A_B${C} and \\$a_b\\$":   "",
		`See \[1\], and https://a.test/$a_b$`:        "",
		"`$$a_1$$`\n\n```\n\\(a\\)\n```":             "",
		"$$a_1\n\nis not closed, and neither is $$b": "",
	} {
		if want == "" {
			want = src
		}
		if got := FormulasAsCode(src); got != want {
			t.Errorf("%q became %q, want %q", src, got, want)
		}
	}
}

func TestFormulasKeepEveryCharacter(t *testing.T) {
	for _, formula := range []string{`\(a_1 * b_2\)`, `$$x_1 * y_2 \{z\}$$`, "$$\n\\left< a \\right>\n> b\n$$", `$a*b*c$`} {
		text, _ := Entities(FormulasAsCode("*So* " + formula + " *holds*"))
		for line := range strings.SplitSeq(formula, "\n") {
			if !strings.Contains(text, line) {
				t.Errorf("%q came as %q", formula, text)
			}
		}
	}
}
