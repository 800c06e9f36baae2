package markdown

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// rank orders the places to cut, worst first.
type rank int

const (
	never rank = iota
	insideSyntax
	betweenInlineWords
	betweenCharacters
	betweenWords
	betweenSentences
	betweenLines
	betweenInnerBlocks
	betweenBlocks
)

// best returns the best cut at or before reach. It leaves a part less than half
// full only to keep syntax whole.
func (o *outline) best(reach int) (cut, bool) {
	c, r := o.search((o.base+reach)/2, reach)
	if r < betweenCharacters {
		if early, better := o.search(o.base+(reach-o.base)/8, reach); better > r {
			c, r = early, better
		}
	}
	if r > never {
		return c, true
	}
	for at := reach; at > o.base; at-- {
		if betweenClusters(o.src, at) {
			return cut{at: at, resume: at}, true
		}
	}
	return cut{}, false
}

// search returns the last cut of the highest rank after floor, up to reach.
func (o *outline) search(floor, reach int) (cut, rank) {
	var in line
	best, at := never, 0
	for _, l := range slices.Backward(o.lines) {
		r := l.rank
		if o.inline[l.start] {
			r = min(r, betweenInlineWords)
		}
		if floor < l.start && l.start <= reach && r > best {
			in, best, at = l, r, l.start
		}
	}
	for _, l := range slices.Backward(o.lines) {
		for i := min(reach, l.end-1); i > max(floor, l.text) && best < betweenSentences; i-- {
			if r := o.rankAt(i); r > best && betweenClusters(o.src, i) {
				in, best, at = l, r, i
			}
		}
	}
	switch {
	case best == never:
		return cut{}, never
	case at == in.start:
		return o.before(in), best
	}
	return o.within(in, at), best
}

// rankAt ranks a cut at offset i within a line.
func (o *outline) rankAt(i int) rank {
	if runeFloor(o.src, i) != i {
		return never
	}
	head, tail := o.src[:i], o.src[i:]
	before, _ := utf8.DecodeLastRuneInString(head)
	after, _ := utf8.DecodeRuneInString(tail)
	r := betweenCharacters
	switch {
	case before == '\\' || startsBlock(tail):
		return insideSyntax
	case before == ' ':
		r = betweenWords
		if i > 1 && strings.IndexByte(".!?", head[i-2]) >= 0 {
			r = betweenSentences
		}
	case before < utf8.RuneSelf || strings.ContainsRune("”’」』）。！？", after):
	case strings.ContainsRune("。！？", before):
		r = betweenSentences
	case strings.ContainsRune("，、；：”」』）", before):
		r = betweenWords
	}
	switch {
	case !o.inline[i]:
		return r
	case r >= betweenWords:
		return betweenInlineWords
	}
	return insideSyntax
}
