package markdown

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A cutRank says how good a position is for a cut. Higher is better.
type cutRank int

const (
	noCut cutRank = iota
	insideSyntax
	betweenInlineWords
	betweenCharacters
	betweenWords
	betweenSentences
	betweenLines
	betweenInnerBlocks
	betweenBlocks
)

// bestCut returns the best cut at or before maxOffset. It prefers the second half of the text, and cuts
// earlier only if that avoids breaking Markdown syntax.
func (o *outline) bestCut(maxOffset int) (cut, bool) {
	c, r := o.searchCut((o.base+maxOffset)/2, maxOffset)
	if r < betweenCharacters {
		if early, better := o.searchCut(o.base+(maxOffset-o.base)/8, maxOffset); better > r {
			c, r = early, better
		}
	}
	if r > noCut {
		return c, true
	}
	for at := maxOffset; at > o.base; at-- {
		if o.clusterEnds[at] {
			return cut{at: at, nextStart: at}, true
		}
	}
	return cut{}, false
}

// searchCut returns the last cut with the highest rank in the range (minOffset, maxOffset].
func (o *outline) searchCut(minOffset, maxOffset int) (cut, cutRank) {
	var in line
	best, at := noCut, 0
	for _, l := range slices.Backward(o.lines) {
		r := l.rank
		if o.insideInline[l.start] {
			r = min(r, betweenInlineWords)
		}
		if minOffset < l.start && l.start <= maxOffset && r > best {
			in, best, at = l, r, l.start
		}
	}
	for _, l := range slices.Backward(o.lines) {
		for i := min(maxOffset, l.end-1); i > max(minOffset, l.contentStart) && best < betweenSentences; i-- {
			if r := o.rankAt(i); r > best && o.clusterEnds[i] {
				in, best, at = l, r, i
			}
		}
	}
	switch {
	case best == noCut:
		return cut{}, noCut
	case at == in.start:
		return o.cutBefore(in), best
	}
	return o.cutWithin(in, at), best
}

// rankAt returns the rank of a cut at offset i, which is inside a line.
func (o *outline) rankAt(i int) cutRank {
	if runeStart(o.src, i) != i {
		return noCut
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
	case !o.insideInline[i]:
		return r
	case r >= betweenWords:
		return betweenInlineWords
	}
	return insideSyntax
}
