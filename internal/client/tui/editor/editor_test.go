package editor

import (
	"strings"
	"testing"

	"errand/internal/client/tui/cells"
)

// layout has room for ten cells of text.
var layout = cells.Layout{Width: 12}

func TestKeys(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"ae\u0301👨‍👩‍👧", "backspace", "ae\u0301|"},
		{"ae\u0301中", "left left", "a|e\u0301中"},
		{"ae\u0301中", "home right delete", "a|中"},
		{"", "backspace delete left right ctrl+w ctrl+u ctrl+k up down", "|"},
		{"one two.go ", "ctrl+w", "one two.|"},
		{"one two", "home alt+f", "one| two"},
		{"one\ntwo", "left ctrl+u", "one\n|o"},
		{"one\ntwo", "home ctrl+u", "one|two"},
		{"one\ntwo", "up ctrl+k", "one|two"},
		{"中文字\nabc", "up", "中|文字\nabc"},
		{"a\nlonger", "up", "a|\nlonger"},
		{"wrapped at a space", "home down", "wrapped at |a space"},
		{"a\r\nb\rc\x1b", "", "a\nb\nc␛|"},
	} {
		var e Editor
		e.SetText(c.text)
		for key := range strings.FieldsSeq(c.keys) {
			e.View(layout, 5)
			e.HandleKey(key)
		}
		if got := e.text[:e.cursor] + "|" + e.text[e.cursor:]; got != c.want {
			t.Errorf("%q after %s is %q, want %q", c.text, c.keys, got, c.want)
		}
	}
}

func TestViewFollowsTheCursor(t *testing.T) {
	var e Editor
	e.SetText("1\n2\n3\n中文\n")
	if lines, x, y, total := e.View(layout, 2); lines[0].String() != "中文" || x != 0 || y != 1 || total != 5 {
		t.Errorf("got %q of %d, with the cursor at %d,%d", lines, total, x, y)
	}
	e.HandleKey("left")
	if _, x, y, _ := e.View(layout, 2); x != 4 || y != 0 {
		t.Errorf("the cursor is at %d,%d", x, y)
	}
}

func TestHistory(t *testing.T) {
	var e Editor
	for _, text := range []string{"b", "c", "b"} {
		e.SetText(text)
		e.Submit()
	}
	e.PrependHistory([]string{"a", "c"})
	e.SetText("new")
	var seen []string
	for key := range strings.FieldsSeq("up up up up down down down down") {
		e.View(layout, 5)
		e.HandleKey(key)
		seen = append(seen, e.Text())
	}
	if got := strings.Join(seen, " "); got != "b c a a c b new new" {
		t.Errorf("went through %s", got)
	}
}

func TestOversizedInsertChangesNothing(t *testing.T) {
	var e Editor
	e.SetText("kept")
	if err := e.Insert(strings.Repeat("x", MaxTextBytes)); err == nil || e.Text() != "kept" {
		t.Errorf("got %v, and %d bytes", err, len(e.Text()))
	}
}

// BenchmarkKey measures typing one character in a 1 MB draft, and drawing the editor.
func BenchmarkKey(b *testing.B) {
	var e Editor
	line := strings.Repeat("word ", 22) + "\n"
	e.SetText(strings.Repeat(line, 1_000_000/len(line)))
	for b.Loop() {
		if err := e.Insert("a"); err != nil {
			b.Fatal(err)
		}
		e.View(cells.Layout{Width: 120}, 10)
	}
}
