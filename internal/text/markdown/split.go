package markdown

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// lookahead is how many bytes past a cut are read to see what it would break.
	lookahead = 512
	// maxProbes bounds the measurements that estimate how much text fits.
	maxProbes = 6
)

// Split cuts src into parts that each satisfy size(part) <= limit. size is the
// platform's measure of a part, in units that stand for at most four bytes of it.
// It is called once for text that fits, and otherwise a few times for each part.
//
// A cut falls between blocks if it can, then between lines, sentences, words or
// grapheme clusters, and outside inline code, links and emphasis. The next part
// reopens the lists, quotes and code block that were cut, or repeats the table's
// header, unless that would fill half of it. Only white space at a cut is lost,
// and no part is blank. A single character over the limit is a part of its own.
func Split(src string, limit int, size func(string) int) []string {
	var parts []string
	for s := newSplitter(src, limit, size); s.rest != ""; {
		if part := s.next(); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// FirstPart returns the first part that Split would, and whether there is no other.
// Its cost depends on limit, and not on how much text follows.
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
	reopen string // what the next part starts with, before rest
	rest   string
}

func newSplitter(src string, limit int, size func(string) int) splitter {
	return splitter{limit: max(1, min(limit, math.MaxInt32/8)), size: size, rest: src}
}

// next takes a part from the front of rest. It returns "" for a blank one.
func (s *splitter) next() string {
	if s.reopen != "" && s.size(s.reopen) > s.limit/2 {
		s.reopen = ""
	}
	most := s.limit * utf8.UTFMax
	window := s.reopen + s.rest[:runeFloor(s.rest, min(len(s.rest), most+lookahead))]
	base := len(s.reopen)
	c := cut{at: len(window), resume: len(window)}
	if len(s.rest) > most || s.size(window) > s.limit {
		c = s.choose(window, base)
	}
	s.reopen, s.rest = c.reopen, s.rest[c.resume-base:]
	if isBlank(window[base:c.at]) {
		return ""
	}
	return c.part(window)
}

// choose returns the best cut of window after base whose part fits.
func (s *splitter) choose(window string, base int) cut {
	reach := s.estimate(window)
	o := newOutline(window[:runeFloor(window, min(len(window), reach+lookahead))], base)
	for step := 1; reach > base; step *= 2 {
		c, ok := o.best(reach)
		if !ok {
			break
		}
		if len(c.closing) > s.limit/3 {
			c.closing, c.reopen = "", ""
		}
		over := s.size(c.part(window)) - s.limit
		if over <= 0 {
			return c
		}
		reach = c.at - max(step, min(over, (c.at-base)/2))
	}
	return s.force(window, base)
}

// estimate returns the length of a prefix of window that about fills the limit.
func (s *splitter) estimate(window string) int {
	fits, fails := 0, min(len(window), s.limit*utf8.UTFMax+1)
	n := min(s.limit, fails-1)
	for range maxProbes {
		size := s.size(window[:runeFloor(window, n)])
		if size > s.limit {
			fails = n
		} else if fits = n; size >= s.limit-s.limit/32 {
			break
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

// force cuts off the first grapheme cluster after base, or as much of it as fits.
// A cut that takes nothing makes room by giving up the reopening.
func (s *splitter) force(window string, base int) cut {
	if base > 0 {
		return cut{at: base, resume: base}
	}
	_, first := utf8.DecodeRuneInString(window)
	n := first
	for n < min(len(window), s.limit*utf8.UTFMax) && !betweenClusters(window, n) {
		n++
	}
	for n = runeFloor(window, n); n > first && s.size(window[:n]) > s.limit; {
		n = max(first, runeFloor(window, n*3/4))
	}
	return cut{at: n, resume: n}
}

// cut is a place where one part ends and the next begins.
type cut struct {
	at, resume int    // between them lie only markers that reopen restores
	closing    string // the line that ends an open fence
	reopen     string
	trim       bool // whether white space before the cut means nothing
}

func (c cut) part(window string) string {
	part := window[:c.at]
	switch {
	case c.closing != "":
		return strings.TrimSuffix(part, "\n") + "\n" + c.closing
	case c.trim:
		return strings.TrimRightFunc(part, unicode.IsSpace)
	}
	return part
}
