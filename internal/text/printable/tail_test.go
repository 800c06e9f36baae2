package printable

import (
	"strings"
	"testing"
)

func TestTailShowsTheSameHoweverTheTextIsCut(t *testing.T) {
	for _, c := range []struct{ printed, want, last string }{
		{"1\n2\n3\n  4\n", "2\n3\n  4", "4"},
		{"a\r\nb\r\n\n", "a\nb", "b"},
		{"get 10%\rget 100%\r", "get 100%", "get 100%"},
		{"\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;http://a\x1b\\link\x1b]8;;\a\b\x1b[3", "red link", "red link"},
		{"a" + strings.Repeat("长", maxLine) + "\nb", "a" + strings.Repeat("长", maxLine/3) + "\nb", "b"},
	} {
		whole, pieces := Tail{Limit: 3}, Tail{Limit: 3}
		whole.Add(c.printed)
		for _, r := range c.printed {
			pieces.Add(string(r))
		}
		for _, tail := range []Tail{whole, pieces} {
			if tail.Text() != c.want || tail.LastLine() != c.last {
				t.Errorf("%.40q: got %q, with the last line %q", c.printed, tail.Text(), tail.LastLine())
			}
		}
	}
}

func TestTailLeavesOutWhatAnErrorQuotes(t *testing.T) {
	tail := Tail{Limit: 3}
	tail.Add("old\n1\n\x1b[31ma.c: bad\x1b[0m\nstopped\n")
	if got := tail.Text("exit status 1: \x1b[31ma.c: bad\x1b[0m\nstopped"); got != "1" || tail.Dropped() != 1 {
		t.Errorf("got %q after %d lines", got, tail.Dropped())
	}
}

func TestEscapeFilterGivesTheSameHoweverTheTextIsCut(t *testing.T) {
	const text = "sk-\x1b[01;31m\x1b[Ksecret\x1b[m\x1b[K-1\r\n[1] done"
	for cut := range len(text) {
		var f EscapeFilter
		if got := f.Write(text[:cut]) + f.Write(text[cut:]); got != "sk-secret-1\r\n[1] done" {
			t.Errorf("cut at %d: %q", cut, got)
		}
	}
}
