package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"errand/internal/config/yamlfile"
)

// show formats a tree on one line. Quoted scalars are in quotes, and Null is in angle brackets.
func show(n *yamlfile.Node) string {
	var parts []string
	switch {
	case n.Kind == yamlfile.List:
		for _, item := range n.Items {
			parts = append(parts, show(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case n.Kind == yamlfile.Map:
		for _, e := range n.Entries {
			parts = append(parts, e.Key.Text+"="+show(e.Value))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case n.Kind == yamlfile.Null:
		return "<" + n.Text + ">"
	case n.Quoted:
		return fmt.Sprintf("%q", n.Text)
	}
	return n.Text
}

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                            "<>",
		"# only a comment":            "<>",
		"%YAML 1.2\n---\na: 1\n...\n": "{a=1}",
		"---\n---\na: 1":              "{a=1}",
		"---\n...\n---\na: 1":         "{a=1}",
		"a: |-\n  x  ":                `{a="x  "}`,
		`{a: [qwen3:8b, C:\x, http://h:1/v], "b":1, c: :80}`: `{a=[qwen3:8b C:\x http://h:1/v] b=1 c=:80}`,
		"{a: [:80, ::1]}":                                "{a=[:80 ::1]}",
		"---\na: 1\n---\n":                               "{a=1}",
		"a:\nb: ~\nc: {d: , e: 1}":                       "{a=<> b=<~> c={d=<> e=1}}",
		"[007, +12, 1_000, 0x1F, 1.50, True]":            "[007 +12 1_000 0x1F 1.50 True]",
		"- 123456789012345678901234567890":               "[123456789012345678901234567890]",
		"a: '7'\nb: \"it's\"\nc: !!str 007":              `{a="7" b="it's" c="007"}`,
		"a: x/{{ y }}\nb: ${X}\nc: 注意：中文":                "{a=x/{{ y }} b=${X} c=注意：中文}",
		"a: &x [1]\nb: *x":                               "{a=[1] b=[1]}",
		"a: &x {p: 1, q: 1}\nb: {<<: *x, q: 2}":          "{a={p=1 q=1} b={q=2 p=1}}",
		"- &x {p: 1}\n- &y {p: 2, q: 2}\n- <<: [*x, *y]": "[{p=1} {p=2 q=2} {p=1 q=2}]",
		"a:\t1\t# c\n\t\n\t# c\nb: x\ty\t":               "{a=1 b=x\ty}",
		"a: \"x\ty\"\nb: 'it''s:\t#'\nc: d":              `{a="x\ty" b="it's:\t#" c=d}`,
		"{\n\t\"a\": [\n\t\t1,\t2\n\t]\n}":               "{a=[1 2]}",
		"- a: |\n    x: 'y  \n    \tz\n\n  b:\t1":        `[{a="x: 'y  \n\tz\n" b=1}]`,
		"a: |2\n    x \n  y \nb: >-\n  p\n  # q\n":       `{a="  x \ny \n" b="p # q"}`,
	} {
		root, faults := yamlfile.Parse("f", []byte(text))
		if faults != nil {
			t.Errorf("%q: %v", text, faults)
		} else if got := show(root); got != want {
			t.Errorf("%q = %s, want %s", text, got, want)
		}
	}
}

func TestPositions(t *testing.T) {
	t.Parallel()
	root, _ := yamlfile.Parse("f", []byte("# c\n名字:   值   \nm:\n  k: [1, \"二\", 3]  # c\n  z: v   # c\n"))
	m := root.Get("m")
	var got []string
	for _, n := range append([]*yamlfile.Node{root, root.Get("名字"), m, m.Get("k"), m.Get("z")}, m.Get("k").Items...) {
		got = append(got, fmt.Sprintf("%d:%d", n.Line, n.Column))
	}
	if want := "2:1 2:7 4:3 4:6 5:6 4:7 4:10 4:15"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestFaultsNameTheCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		"a: 1\nb: {c: 1, c: 2}\na: 2":   {`2:11 "c" is already on line 2`, `3:1 "a" is already on line 1`},
		"a:\n\tb: 1\n  \tc: {{ x }}":    {"2:1 tab", "3:3 tab", "3:7 unquoted {{"},
		"a:\n\u00a0\u00a0b: 1":          {"2:1 no-break"},
		"a: {b: x/{{ y }}}":             {"1:10 unquoted {{"},
		"a: {b: ${X}, c: [${Y}]}":       {`1:8 "${NAME}"`, `1:18 "${NAME}"`},
		"a: [*]\nb: *\nc:\n- *hunter22": {"1:5 unquoted *", "2:4 unquoted *", "4:3 unquoted *"},
		"a：hunter22":                    {"1:2 full-width colon"},
		"a：b\nc：d\ne: f":                {"1:2 full-width colon", "2:2 full-width colon"},
		"a:\n  b: 1\n  c：hunter22":      {"3:4 full-width colon"},
		"a：\n  b: 1":                    {"1:2 full-width colon"},
		"a: {b：hunter22}":               {"1:6 full-width colon"},
		"a: 1\nb:hunter22":              {"2:2 space after"},
		"a: {b: x,hunter22}":            {"1:10 comma"},
		`a: "C:\Users\me"`:              {"1:4 single quotes"},
		`a: "C:\data"`:                  {"1:8 single quotes"},
		"a: 'hunter22":                  {"1:4 never closed"},
		"a: [b, c":                      {"1:4 never closed"},
		"a: @bob":                       {"1:4 in quotes"},
		"a: !hunter22 x":                {"1:4 tag"},
		"a: note: this":                 {"1:4 in quotes"},
		"a: [::1]:80":                   {"1:9 quotes"},
		"a:\n  b: 1\n c: 2":             {"3:2 line up"},
		"a: 1\n  b: 2":                  {"1:4 indented"},
		"a: 1\n---\nb: 2":               {"2:1 second document"},
		"a: 1\n---\n---\nb: 2":          {"2:1 second document"},
		"a: {b:hunter22}":               {"1:6 space after"},
		"a:\u00a0b\nc: d":               {"1:2 no-break"},
		"```yaml\na: 1\n```":            {"1:1 code fence"},
		"a: &x [*x]":                    {"1:8 inside the value"},
		"<<: text":                      {"1:1 only maps"},
	} {
		_, faults := yamlfile.Parse("f", []byte(text))
		lines := strings.Split(faults.Error(), "\n")
		if len(lines) != len(want) || strings.Contains(faults.Error(), "hunter22") {
			t.Errorf("%q: got\n%v\nwant %q and no value", text, faults, want)
			continue
		}
		for i, line := range lines {
			if at, cause, _ := strings.Cut(want[i], " "); !strings.HasPrefix(line, "f:"+at+": ") || !strings.Contains(line, cause) {
				t.Errorf("%q: got %s, want %s", text, line, want[i])
			}
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	repeat := func(n int, line func(i int) string) string {
		var b strings.Builder
		for i := range n {
			b.WriteString(line(i) + "\n")
		}
		return b.String()
	}
	keys := func(i int) string { return fmt.Sprintf("k%d: {a: 1}", i) }
	nested := func(i int) string { return strings.Repeat(" ", i) + "k:" }
	aliases := func(format string) func(int) string {
		return func(i int) string { return fmt.Sprintf(format, i+1, i) }
	}
	for _, c := range []struct{ text, want string }{
		{repeat(yamlfile.MaxKeys, keys), ""},
		{repeat(yamlfile.MaxKeys+1, keys), "1000 keys"},
		{strings.Repeat("- a: 1\n  b: 2\n", yamlfile.MaxKeys), ""},
		{"l:\n" + strings.Repeat("- a: 1\n", 2*yamlfile.MaxKeys), ""},
		{repeat(yamlfile.MaxDepth, nested), ""},
		{repeat(yamlfile.MaxDepth+1, nested), "64 levels"},
		{strings.Repeat("[", 5000), "64 levels"},
		{strings.Repeat("- ", 5000), "64 levels"},
		{strings.Repeat("#", yamlfile.MaxSize+1), "1 MiB"},
		{strings.Repeat("- a\n", yamlfile.MaxTokens/2+1), "punctuation"},
		{strings.Repeat("k", yamlfile.MaxKeyLength+1) + ": 1", "256 characters"},
		{"- &a0 x\n" + repeat(40, aliases("- &a%d [*a%d, *a%[2]d]")), "aliases expand"},
		{"- &a0 x\n" + repeat(70, aliases("- &a%d [*a%d]")), "aliases expand"},
		{"- &a " + strings.Repeat("x", 100_000) + strings.Repeat("\n- *a", 100), "aliases expand"},
	} {
		_, faults := yamlfile.Parse("f", []byte(c.text))
		if len(faults) != min(len(c.want), 1) || !strings.Contains(faults.Error(), c.want) {
			t.Errorf("%.30q…: got %v, want %q", c.text, faults, c.want)
		}
	}
}

func TestParseReturnsTreeOrPositionedFault(t *testing.T) {
	t.Parallel()
	fragments := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "b: ", ":", "：", " ", "\n", "\n  ", "\t", "- ", "? ", "[", "]", "{", "}", ",", "'", `"`, `\`,
		"&x ", "*x", "<<: ", "!!str ", "|", ">", "#", "---\n", "...\n", "%", "$",
	}), 1, 12)
	for seed := range 5000 {
		text := strings.Join(fragments.Example(seed), "")
		root, faults := yamlfile.Parse("f", []byte(text))
		if root == nil && len(faults) == 0 {
			t.Fatalf("%q: neither a tree nor a fault", text)
		}
		for _, f := range faults {
			if f.File != "f" || f.Line < 1 || f.Column < 1 {
				t.Fatalf("%q: %v", text, f)
			}
		}
	}
}
