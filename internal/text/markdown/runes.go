package markdown

import (
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
	"github.com/clipperhouse/uax29/v2/graphemes"
)

func isAlnum(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// isWide reports whether r is an East Asian character or an emoji, which takes two columns.
func isWide(r rune) bool { return displaywidth.Rune(r) == 2 }

// runeStart returns the offset of the character that contains offset i of s.
func runeStart(s string, i int) int {
	for j := i; j < len(s) && j >= 0 && j > i-utf8.UTFMax; j-- {
		if utf8.RuneStart(s[j]) {
			if _, n := utf8.DecodeRuneInString(s[j:]); j+n > i {
				return j
			}
			break
		}
	}
	return i
}

// clusterEnds reports, for each offset in s, whether a grapheme cluster ends there.
func clusterEnds(s string) []bool {
	ends := make([]bool, len(s)+1)
	for clusters := graphemes.FromString(s); clusters.Next(); {
		ends[clusters.End()] = true
	}
	return ends
}
