package flow

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// A pattern is a regular expression that pays for its work.
type pattern struct {
	re *regexp.Regexp
	// width is an upper bound on the matcher's states that can be active at one character.
	width int
}

// compilePattern pays for parsing and compiling before it does each, because a short pattern can be expensive.
func compilePattern(source string, b *budget) (*pattern, error) {
	if err := b.spend(parseCost(source)); err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	size, width := measurePattern(tree)
	if err := b.spend(16 * size); err != nil {
		return nil, err
	}
	re, err := regexp.Compile(source)
	return &pattern{re, width}, err
}

// parseCost is mostly for two slow cases. The parser copies a table for each Unicode class, and under (?i) it
// folds the case of every character in a range.
func parseCost(source string) int {
	cost := 128 + 32*len(source) + 2000*(strings.Count(source, `\p`)+strings.Count(source, `\P`))
	if !strings.Contains(source, "(?") {
		return cost
	}
	for part := range strings.SplitSeq(source, "-") {
		if strings.HasPrefix(part, `\x{`) || part != "" && part[0] > unicode.MaxASCII {
			cost += 100_000
		}
	}
	return cost
}

// measurePattern returns upper bounds on the number of a pattern's instructions, and on its width.
func measurePattern(re *syntax.Regexp) (size, width int) {
	if re.Op == syntax.OpLiteral {
		// Partial matches of a literal can overlap only where its first character appears again.
		for _, r := range re.Rune {
			if strings.EqualFold(string(r), string(re.Rune[0])) {
				width++
			}
		}
		return len(re.Rune), width + 1
	}
	size, width = 1+len(re.Rune)/16, 1
	for _, sub := range re.Sub {
		subSize, subWidth := measurePattern(sub)
		size, width = size+subSize, width+subWidth
	}
	copies := max(re.Min, re.Max, 1) // Min and Max are set only for x{n,m}.
	return size * copies, width * copies
}

// match reports whether text contains a match. It pays only for the text that the matcher reads, so an early
// match, or an anchored pattern that fails early, is cheap on a long text.
func (p *pattern) match(text string, b *budget) (bool, error) {
	const statesPerUnit = 6
	perByte := p.width + 4
	affordable := text[:min(len(text), max(b.left, 0)*statesPerUnit/perByte+1)]
	reader := strings.NewReader(affordable)
	matched := p.re.MatchReader(reader)
	read, _ := reader.Seek(0, io.SeekCurrent)
	// If the matcher reached the end of a shortened text, the budget is used up and the result does not count.
	return matched, b.spend(2 + (int(read)+1)*perByte/statesPerUnit)
}
