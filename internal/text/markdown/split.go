package markdown

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

const (
	// lookahead is how many bytes after a cut are parsed, to find the syntax that the cut would break.
	lookahead = 512
	// maxSizeCalls limits the calls of the size function while estimating how much text fits.
	maxSizeCalls = 6
)

// Split cuts src into parts that each satisfy size(part) <= limit. size measures a part in the platform's
// unit, and one unit must not cover more than four bytes. It is called once if the text fits, and otherwise a
// few times for each part.
//
// Split prefers to cut between blocks, then between lines, sentences, words and grapheme clusters. It avoids
// cutting inline code, links and emphasis. The next part reopens the lists, quotes and code block that were
// cut, or repeats the table's header, unless that would fill half of the part. Only white space at a cut is
// lost, and no part is blank. A single character that exceeds the limit becomes a part of its own.
func Split(src string, limit int, size func(string) int) []string {
	var parts []string
	for s := newSplitter(src, limit, size); s.rest != ""; {
		if part := s.next(); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// FirstPart returns the first part that Split would return, and whether it is the only part. Its cost depends
// on limit, and not on the length of src.
func FirstPart(src string, limit int, size func(string) int) (head string, whole bool) {
	s := newSplitter(src, limit, size)
	for head == "" && s.rest != "" {
		head = s.next()
	}
	return head, isBlank(s.rest)
}

type splitter struct {
	limit  int
	size   func(string) int
	reopen string // The next part starts with this syntax, followed by rest.
	rest   string
}

func newSplitter(src string, limit int, size func(string) int) splitter {
	return splitter{limit: max(1, min(limit, math.MaxInt32/8)), size: size, rest: src}
}

// next removes the next part from rest and returns it. It returns "" if the part is blank.
func (s *splitter) next() string {
	if s.reopen != "" && s.size(s.reopen) > s.limit/2 {
		s.reopen = ""
	}
	maxBytes := s.limit * utf8.UTFMax
	window := s.reopen + s.rest[:runeStart(s.rest, min(len(s.rest), maxBytes+lookahead))]
	base := len(s.reopen)
	c := cut{at: len(window), nextStart: len(window)}
	if len(s.rest) > maxBytes || s.size(window) > s.limit {
		c = s.chooseCut(window, base)
	}
	s.reopen, s.rest = c.reopen, s.rest[c.nextStart-base:]
	if isBlank(window[base:c.at]) {
		return ""
	}
	return c.part(window)
}

// chooseCut returns the best cut in window, after offset base, that gives a part within the limit.
func (s *splitter) chooseCut(window string, base int) cut {
	maxOffset := s.estimateFit(window)
	o := newOutline(window[:runeStart(window, min(len(window), maxOffset+lookahead))], base)
	for step := 1; maxOffset > base; step *= 2 {
		c, ok := o.bestCut(maxOffset)
		if !ok {
			break
		}
		if len(c.closingFence) > s.limit/3 {
			c.closingFence, c.reopen = "", ""
		}
		over := s.size(c.part(window)) - s.limit
		if over <= 0 {
			return c
		}
		maxOffset = c.at - max(step, min(over, (c.at-base)/2))
	}
	return s.forceCut(window, base)
}

// estimateFit returns the length of a prefix of window that roughly fills the limit.
func (s *splitter) estimateFit(window string) int {
	fits, fails := 0, min(len(window), s.limit*utf8.UTFMax+1)
	n := min(s.limit, fails-1)
	for range maxSizeCalls {
		size := s.size(window[:runeStart(window, n)])
		switch {
		case size > s.limit:
			fails = n
		case size >= s.limit-s.limit/32:
			return n
		default:
			fits = n
		}
		n = int(int64(n) * int64(s.limit-s.limit/64) / int64(max(size, 1)))
		if n <= fits || n >= fails {
			n = (fits + fails) / 2
		}
	}
	if fits == 0 {
		return n
	}
	return fits
}

// forceCut is used when no normal cut fits. If the part starts with reopened syntax, it returns an empty cut,
// which drops that syntax to make room. Otherwise it cuts off the first grapheme cluster, or as much of it as
// fits.
func (s *splitter) forceCut(window string, base int) cut {
	if base > 0 {
		return cut{at: base, nextStart: base}
	}
	_, first := utf8.DecodeRuneInString(window)
	n := runeStart(window, min(len(graphemes.FromString(window).First()), s.limit*utf8.UTFMax))
	for n > first && s.size(window[:n]) > s.limit {
		n = max(first, runeStart(window, n*3/4))
	}
	n = max(n, first)
	return cut{at: n, nextStart: n}
}

// A cut is a position where one part ends and the next part begins.
type cut struct {
	// The part ends at offset at, and the next part starts at nextStart. Only list and quote markers are between.
	at, nextStart int
	// closingFence is added to the part if the cut is inside a code block.
	closingFence string
	// reopen is the syntax that the next part starts with: the markers, the fence or the table header.
	reopen string
	// trim means that the white space before the cut can be removed.
	trim bool
}

func (c cut) part(window string) string {
	part := window[:c.at]
	switch {
	case c.closingFence != "":
		return strings.TrimSuffix(part, "\n") + "\n" + c.closingFence
	case c.trim:
		return strings.TrimRightFunc(part, unicode.IsSpace)
	}
	return part
}
