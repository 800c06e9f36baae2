package markdown

import (
	"strings"
	"testing"
)

func TestEditProse(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{
		"a ´b´ c ´d":               "A ´b´ C ´D",
		"a\n´´´go\nb\n´´´\nc":      "A\n´´´GO\nb\n´´´\nC",
		"a\n\n    b\n\n> ~~~\n> c": "A\n\n    b\n\n> ~~~\n> c",
	} {
		if got := MapOutsideCode(ticks(src), strings.ToUpper); got != ticks(want) {
			t.Errorf("EditProse(%q) = %q, want %q", src, got, want)
		}
	}
}
