package cells

import (
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestRender(t *testing.T) {
	for _, c := range []struct {
		line   Line
		method ansi.Method
		want   string
	}{
		{Line{(Bold | Muted | Error).Span("a"), Plain.Span("b")}, ansi.WcWidth, "\x1b[0;1;31ma\x1b[mb"},
		{Plain.Line("\x1b[2J\n\u009b"), ansi.WcWidth, "␛[2J \ufffd"},
		{Plain.Line("一二三四"), ansi.WcWidth, "一二三四"},
		{Plain.Line("一二三四五"), ansi.WcWidth, "一二三\x1b[0;2m…\x1b[m"},
		{Plain.Line("👩\u200d💻⚠\ufe0fक्\u200dष"), ansi.WcWidth, "👩💻⚠क्\u200dष"},
		{Plain.Line("👩\u200d💻⚠\ufe0f"), ansi.GraphemeWidth, "👩\u200d💻⚠\ufe0f"},
	} {
		if got := Native.Render([]Line{c.line}, Layout{8, c.method}); got != c.want {
			t.Errorf("%q is painted as %q, want %q", c.line.String(), got, c.want)
		}
	}
}
