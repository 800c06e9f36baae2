// Package transcript shows runs as scrollable text. A frame lays out only the visible rows. This is possible
// because the scroll position points to a row, and is not a line count from the top.
package transcript

import (
	"iter"

	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/mdview"
)

// A block is a piece of the transcript, such as a prompt or an answer. Each of its rows has at least one
// screen line.
type block interface {
	Len() int
	Row(i int, layout cells.Layout) []cells.Line
}

// A node is an element of the transcript's circular list of blocks.
type node struct {
	block
	// gap adds an empty row before the block, unless the block is empty.
	gap        bool
	prev, next *node
}

func (n *node) rows() int {
	if n.gap && n.Len() > 0 {
		return n.Len() + 1
	}
	return n.Len()
}

// A position identifies one screen line.
type position struct {
	*node
	row, line int
}

// A Transcript is a scrollable list of turns. Create it with New.
type Transcript struct {
	// sentinel is both the start and the end of the circular list. It has no rows.
	sentinel *node
	// top is the first visible line. Unless scrolled is set, top moves to keep the last line visible.
	top      position
	scrolled bool
	unfolded bool

	// These fields describe the last View. shown holds the node of each visible line.
	layout cells.Layout
	height int
	shown  []*node
}

// New returns an empty transcript.
func New() *Transcript {
	end := &node{block: &mdview.Document{}}
	end.prev, end.next = end, end
	return &Transcript{sentinel: end, top: position{node: end}, layout: cells.Layout{Width: 1}}
}

func (t *Transcript) insert(after *node, b block, gap bool) *node {
	if f, isFold := b.(*fold); isFold {
		f.open = t.unfolded
	}
	n := &node{b, gap, after, after.next}
	after.next.prev, after.next = n, n
	return n
}

// Empty reports whether nothing has been added.
func (t *Transcript) Empty() bool { return t.sentinel.next == t.sentinel }

func (t *Transcript) lines(p position) []cells.Line {
	if p.gap {
		if p.row--; p.row < 0 {
			return []cells.Line{nil}
		}
	}
	return p.Row(p.row, t.layout)
}

// clamp returns p if that line still exists, or else a nearby line. Folding, resizing and new text can remove
// lines.
func (t *Transcript) clamp(p position) position {
	for p.node != t.sentinel && p.row >= p.rows() {
		p = position{node: p.next}
	}
	if p.node != t.sentinel {
		p.line = min(p.line, len(t.lines(p))-1)
	}
	return p
}

// up returns the position n lines above p. If there are fewer lines, it returns the first line and false.
func (t *Transcript) up(p position, n int) (position, bool) {
	for n > p.line {
		above := position{node: p.node, row: p.row - 1}
		for above.row < 0 {
			if above.node = above.prev; above.node == t.sentinel {
				return position{p.node, p.row, 0}, false
			}
			above.row = above.rows() - 1
		}
		above.line = len(t.lines(above))
		p, n = above, n-p.line
	}
	p.line -= n
	return p, true
}

// down returns the position n lines below p, or the sentinel if there are fewer lines.
func (t *Transcript) down(p position, n int) position {
	for p.node != t.sentinel {
		left := len(t.lines(p)) - p.line
		if n < left {
			return position{p.node, p.row, p.line + n}
		}
		p, n = t.clamp(position{p.node, p.row + 1, 0}), n-left
	}
	return p
}

// updateTop makes top valid. If the last line is visible, the view follows new text again.
func (t *Transcript) updateTop() {
	if t.scrolled {
		t.top = t.clamp(t.top)
		t.scrolled = t.down(t.top, t.height).node != t.sentinel
	}
	if !t.scrolled {
		t.top, _ = t.up(position{node: t.sentinel}, t.height)
	}
}

// View returns exactly height lines.
func (t *Transcript) View(layout cells.Layout, height int) []cells.Line {
	t.layout, t.height, t.shown = layout, height, t.shown[:0]
	t.updateTop()
	view := make([]cells.Line, height)
	for p := t.top; p.node != t.sentinel && len(t.shown) < height; p = t.clamp(position{p.node, p.row + 1, 0}) {
		for range copy(view[len(t.shown):], t.lines(p)[p.line:]) {
			t.shown = append(t.shown, p.node)
		}
	}
	return view
}

// Scroll moves the view down by a number of lines, or up if the number is negative.
func (t *Transcript) Scroll(lines int) {
	t.updateTop()
	if lines < 0 {
		t.top, _ = t.up(t.top, -lines)
	} else {
		t.top = t.down(t.top, lines)
	}
	t.scrolled = true
	t.updateTop()
}

// ScrollPages scrolls by whole screens, with one line of overlap.
func (t *Transcript) ScrollPages(pages int) { t.Scroll(pages * max(1, t.height-1)) }

// ScrollToStart shows the first line.
func (t *Transcript) ScrollToStart() { t.top, t.scrolled = position{node: t.sentinel.next}, true }

// ScrollToEnd shows the last line, and keeps it visible as text is added.
func (t *Transcript) ScrollToEnd() { t.scrolled = false }

// Scrolled reports whether there are more lines below the view.
func (t *Transcript) Scrolled() bool { return t.scrolled }

// NearStart reports whether the first line is within two screens of the view.
func (t *Transcript) NearStart() bool {
	t.updateTop()
	_, more := t.up(t.top, 2*t.height+1)
	return !more
}

// ToggleAll opens or closes all folds, including folds that are added later.
func (t *Transcript) ToggleAll() {
	t.unfolded = !t.unfolded
	for n := t.sentinel.next; n != t.sentinel; n = n.next {
		if f, isFold := n.block.(*fold); isFold {
			f.open = t.unfolded
		}
	}
}

// Toggle opens or closes the fold on screen line y, if there is one. The view does not move.
func (t *Transcript) Toggle(y int) {
	if y < 0 || y >= len(t.shown) {
		return
	}
	if f, isFold := t.shown[y].block.(*fold); isFold {
		f.open, t.scrolled = !f.open, true
		if t.top.node == t.shown[y] {
			t.top = position{node: t.top.node}
		}
	}
}

// Answers yields the answers, from the last visible one back to the oldest.
func (t *Transcript) Answers() iter.Seq[*mdview.Document] {
	return func(yield func(*mdview.Document) bool) {
		n := t.sentinel.prev
		if t.scrolled && len(t.shown) > 0 {
			n = t.shown[len(t.shown)-1]
		}
		for ; n != t.sentinel; n = n.prev {
			if answer, is := n.block.(*mdview.Document); is && answer.Len() > 0 && !yield(answer) {
				return
			}
		}
	}
}
