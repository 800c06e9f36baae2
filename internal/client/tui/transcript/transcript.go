// Package transcript shows runs as a text that scrolls. A frame lays out only what it shows: the
// position is a place in the text, never a count of lines from its top.
package transcript

import (
	"iter"

	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/prose"
)

// A part is a stretch of the text. Each of its rows has at least one line.
type part interface {
	Len() int
	Row(i int, ruler cells.Ruler) []cells.Line
}

// A node is a part in the ring of them all.
type node struct {
	part
	// gap puts an empty row before a part that has any.
	gap        bool
	prev, next *node
}

func (n *node) rows() int {
	if n.gap && n.Len() > 0 {
		return n.Len() + 1
	}
	return n.Len()
}

// A place is one line on the screen.
type place struct {
	*node
	row, line int
}

// A Transcript is made by New.
type Transcript struct {
	// end closes the ring, and has no rows.
	end *node
	// top is the first line shown. Unless scrolled, it moves to keep the last line in view.
	top      place
	scrolled bool
	unfolded bool

	// These are as of the last View. shown has each line's node.
	ruler  cells.Ruler
	height int
	shown  []*node
}

// New returns an empty transcript.
func New() *Transcript {
	end := &node{part: &prose.Document{}}
	end.prev, end.next = end, end
	return &Transcript{end: end, top: place{node: end}, ruler: cells.Ruler{Width: 1}}
}

func (t *Transcript) insert(after *node, p part, gap bool) *node {
	if f, folds := p.(*fold); folds {
		f.open = t.unfolded
	}
	n := &node{p, gap, after, after.next}
	after.next.prev, after.next = n, n
	return n
}

// Empty reports whether nothing has been added.
func (t *Transcript) Empty() bool { return t.end.next == t.end }

func (t *Transcript) lines(p place) []cells.Line {
	if p.gap {
		if p.row--; p.row < 0 {
			return []cells.Line{nil}
		}
	}
	return p.Row(p.row, t.ruler)
}

// valid returns p, or the next line if a fold, a resize or new text has taken p's away.
func (t *Transcript) valid(p place) place {
	for p.node != t.end && p.row >= p.rows() {
		p = place{node: p.next}
	}
	if p.node != t.end {
		p.line = min(p.line, len(t.lines(p))-1)
	}
	return p
}

// up returns the place n lines above p, and false if the text began before that.
func (t *Transcript) up(p place, n int) (place, bool) {
	for n > p.line {
		above := place{node: p.node, row: p.row - 1}
		for above.row < 0 {
			if above.node = above.prev; above.node == t.end {
				return place{p.node, p.row, 0}, false
			}
			above.row = above.rows() - 1
		}
		above.line = len(t.lines(above))
		p, n = above, n-p.line
	}
	p.line -= n
	return p, true
}

// down returns the place n lines below p, or the end.
func (t *Transcript) down(p place, n int) place {
	for p.node != t.end {
		left := len(t.lines(p)) - p.line
		if n < left {
			return place{p.node, p.row, p.line + n}
		}
		p, n = t.valid(place{p.node, p.row + 1, 0}), n-left
	}
	return p
}

// anchor makes top valid, and stops scrolling if the last line is in view.
func (t *Transcript) anchor() {
	if t.scrolled {
		t.top = t.valid(t.top)
		t.scrolled = t.down(t.top, t.height).node != t.end
	}
	if !t.scrolled {
		t.top, _ = t.up(place{node: t.end}, t.height)
	}
}

// View returns exactly height lines.
func (t *Transcript) View(ruler cells.Ruler, height int) []cells.Line {
	t.ruler, t.height, t.shown = ruler, height, t.shown[:0]
	t.anchor()
	view := make([]cells.Line, height)
	for p := t.top; p.node != t.end && len(t.shown) < height; p = t.valid(place{p.node, p.row + 1, 0}) {
		for range copy(view[len(t.shown):], t.lines(p)[p.line:]) {
			t.shown = append(t.shown, p.node)
		}
	}
	return view
}

// Scroll moves the view down by some lines, or up by a negative number.
func (t *Transcript) Scroll(lines int) {
	if t.anchor(); lines < 0 {
		t.top, _ = t.up(t.top, -lines)
	} else {
		t.top = t.down(t.top, lines)
	}
	t.scrolled = true
	t.anchor()
}

// ScrollPages is Scroll by screens, of which a line stays in view.
func (t *Transcript) ScrollPages(pages int) { t.Scroll(pages * max(1, t.height-1)) }

// ToStart shows the first line.
func (t *Transcript) ToStart() { t.top, t.scrolled = place{node: t.end.next}, true }

// ToEnd shows the last line, and keeps it in view.
func (t *Transcript) ToEnd() { t.scrolled = false }

// Scrolled reports whether there is more below the view.
func (t *Transcript) Scrolled() bool { return t.scrolled }

// NearStart reports whether the first line is within two screens of the view.
func (t *Transcript) NearStart() bool {
	t.anchor()
	_, more := t.up(t.top, 2*t.height+1)
	return !more
}

// ToggleAll opens every fold, present and future, or closes them all.
func (t *Transcript) ToggleAll() {
	t.unfolded = !t.unfolded
	for n := t.end.next; n != t.end; n = n.next {
		if f, folds := n.part.(*fold); folds {
			f.open = t.unfolded
		}
	}
}

// Toggle opens or closes the fold on a line of the view, if there is one, and keeps the view where it is.
func (t *Transcript) Toggle(y int) {
	if y < 0 || y >= len(t.shown) {
		return
	}
	if f, folds := t.shown[y].part.(*fold); folds {
		if f.open, t.scrolled = !f.open, true; t.top.node == t.shown[y] {
			t.top = place{node: t.top.node}
		}
	}
}

// Answers yields the answers, from the lowest in view upwards.
func (t *Transcript) Answers() iter.Seq[*prose.Document] {
	return func(yield func(*prose.Document) bool) {
		n := t.end.prev
		if t.scrolled && len(t.shown) > 0 {
			n = t.shown[len(t.shown)-1]
		}
		for ; n != t.end; n = n.prev {
			if answer, is := n.part.(*prose.Document); is && answer.Len() > 0 && !yield(answer) {
				return
			}
		}
	}
}
