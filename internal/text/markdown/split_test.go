package markdown

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestSplit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, src string
		limit     int
		want      string // The parts are separated by ¦.
	}{
		{"blocks", "one two three\n\nfour\nfive six", 22, "one two three¦four\nfive six"},
		{"lines", "one two three\nfour. five six", 22, "one two three¦four. five six"},
		{"sentences", "One two three. Four five six", 22, "One two three.¦Four five six"},
		{"Chinese", "第一句话。第二句话。", 24, "第一句话。¦第二句话。"},
		{"words", "one two three four", 15, "one two three¦four"},
		{"heading", "one two three four\n\n# Title\n\nfive six seven", 32, "one two three four¦# Title\n\nfive six seven"},
		{"code span", "one two ´a b c d e f´ end", 18, "one two¦´a b c d e f´ end"},
		{"bold", "one two **a b c d e**", 18, "one two¦**a b c d e**"},
		{"link", "one two [a b c d](e)", 18, "one two¦[a b c d](e)"},
		{"false list", "one two three - four", 15, "one two¦three - four"},
		{"fence", "´´´go\none()\n  two()\n´´´", 21, "´´´go\none()\n´´´¦´´´go\n  two()\n´´´"},
		{"long code line", "~~~\nabcdefghijkl\n~~~", 16, "~~~\nabcdefgh\n~~~¦~~~\nijkl\n~~~"},
		{"fence in a quoted list", "> 2. ´´´c\n>    aaaaaaaaaa\n>    bbbbbbbbbb\n>    ´´´", 40,
			"> 2. ´´´c\n>    aaaaaaaaaa\n>    ´´´¦> 2. ´´´c\n>    bbbbbbbbbb\n>    ´´´"},
		{"table", "|a|b|\n|-|-|\n|1111|2222|\n|3333|4444|", 30, "|a|b|\n|-|-|\n|1111|2222|¦|a|b|\n|-|-|\n|3333|4444|"},
		{"table row", "one two\n\n|a|b|\n|-|-|\n| 11 11 | 22 |", 30, "one two¦|a|b|\n|-|-|\n| 11 11 | 22 |"},
		{"list", "1. one two\n2. three\n3. four", 22, "1. one two\n2. three¦3. four"},
		{"cluster over the limit", "👩‍💻", 8, "👩\u200d¦💻"},
		{"character over the limit", "中文", 1, "中¦文"},
	} {
		if got := strings.Join(Split(withBackticks(c.src), c.limit, byteSize), "¦"); got != withBackticks(c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestSplitKeepsClusters(t *testing.T) {
	t.Parallel()
	for _, cluster := range []string{"👨‍👩‍👧‍👦", "🇨🇳", "👍🏽", "e\u0301\u0323", "1️⃣", "\u1112\u1161\u11ab", "क्षि", "🏴\U000e0067\U000e0062\U000e007f"} {
		for limit := len(cluster); limit < 80; limit++ {
			for _, part := range Split(strings.Repeat(cluster, 30), limit, byteSize) {
				if strings.ReplaceAll(part, cluster, "") != "" {
					t.Fatalf("limit %d cuts %q: %q", limit, cluster, part)
				}
			}
		}
	}
}

func TestSplitLongTextWithCode(t *testing.T) {
	t.Parallel()
	const prose, code = "你好，世界👨‍👩‍👧‍👦。", "\tprint(\"<中文>\") // 😀\n"
	for _, c := range []struct {
		characters, limit int
		size              func(string) int
	}{{9000, 4096, entitySize}, {30000, 20480, escapedSize}} {
		sentences, lines := c.characters/4/utf8.RuneCountInString(prose), c.characters/2/utf8.RuneCountInString(code)
		src := strings.Repeat(prose, sentences) + "\n\n```go\nstart\n" + strings.Repeat(code, lines) + "```\n\n" + strings.Repeat(prose, sentences)
		var text, pre string
		for _, part := range checkSplit(t, src, c.limit, c.size) {
			checkEntities(t, part)
			if EscapeTags(part) != part {
				t.Errorf("a part leaves its fence open or its code outside one: %q", part)
			}
			shown, spans := Entities(part)
			text += shown
			for _, s := range spans {
				pre += s.Language + " "
			}
		}
		if strings.Count(text, prose) != 2*sentences || strings.Count(text, strings.TrimSpace(code)) != lines || !strings.HasPrefix(pre, "go go ") {
			t.Errorf("limit %d: text was lost or divided; code blocks: %s", c.limit, pre)
		}
	}
}

// checkSplit checks the guarantees in the documentation of Split and FirstPart.
func checkSplit(t rapid.TB, src string, limit int, size func(string) int) []string {
	t.Helper()
	parts := Split(src, limit, size)
	for _, part := range parts {
		if isBlank(part) || size(part) > limit || utf8.ValidString(src) && !utf8.ValidString(part) {
			t.Fatalf("Split(%q, %d) has the part %q", src, limit, part)
		}
	}
	rest := strings.Join(parts, "")
	for _, r := range src {
		if unicode.IsLetter(r) || r > unicode.MaxLatin1 && r != utf8.RuneError && !unicode.IsSpace(r) {
			var found bool
			_, rest, found = strings.Cut(rest, string(r))
			if !found {
				t.Fatalf("Split(%q, %d) = %q loses %q", src, limit, parts, r)
			}
		}
	}
	head, whole := FirstPart(src, limit, size)
	if len(parts) > 0 && (head != parts[0] || whole != (len(parts) == 1)) {
		t.Fatalf("FirstPart(%q, %d) = %q, %v, but Split gives %q", src, limit, head, whole, parts)
	}
	if !slices.Equal(parts, Split(src, limit, size)) {
		t.Fatalf("Split(%q, %d) varies", src, limit)
	}
	return parts
}

func TestSplitLosesNothingAndFits(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		checkSplit(t, randomMarkdown.Draw(t, "src"), rapid.IntRange(8, 200).Draw(t, "limit"), rapid.SampledFrom(sizeFuncs).Draw(t, "size"))
	})
}

func TestSplitCallsSizeRarely(t *testing.T) {
	t.Parallel()
	const limit = 2000
	var calls, measured int
	size := func(s string) int {
		calls, measured = calls+1, measured+len(s)
		return escapedSize(s)
	}
	if parts := Split(sampleAnswer, limit, size); calls != 1 || !slices.Equal(parts, []string{sampleAnswer}) {
		t.Errorf("text that fits took %d calls and became %q", calls, parts)
	}
	for name, src := range worstCases(20_000) {
		calls = 0
		parts := Split(src, limit, size)
		if calls > 12*len(parts) || len(parts) > 4*escapedSize(src)/limit {
			t.Errorf("%s: %d calls for %d parts", name, calls, len(parts))
		}
	}
	measured = 0
	if _, whole := FirstPart(strings.Repeat(sampleAnswer, 5000), limit, size); whole || measured > 10*limit {
		t.Errorf("FirstPart measured %d bytes; whole = %v", measured, whole)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(sampleAnswer, uint8(60))
	f.Add("-\t```\n\ta b c d e f g h\n", uint8(9))
	f.Fuzz(func(t *testing.T, src string, limit uint8) {
		checkSplit(t, src, 8+int(limit), sizeFuncs[int(limit)%len(sizeFuncs)])
	})
}
