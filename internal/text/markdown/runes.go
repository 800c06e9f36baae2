package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	zeroWidthSpace = "\u200b"
	nonJoiner      = '\u200c'
	joiner         = '\u200d'
	// viramas join the consonants around them in the scripts of India.
	viramas = "\u094d\u09cd\u0acd\u0b4d\u0c4d\u0d4d"
)

func isAlnum(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// isWide reports whether r is East Asian or an emoji, and so takes two columns.
func isWide(r rune) bool {
	return 0x2E80 <= r && r <= 0xA4CF || 0xAC00 <= r && r <= 0xD7A3 || 0xF900 <= r && r <= 0xFAFF ||
		0xFF01 <= r && r <= 0xFF60 || 0x1F300 <= r && r <= 0x3FFFD || r == '✅' || r == '❌'
}

// extends reports whether r belongs to the grapheme cluster before it.
func extends(r rune) bool {
	switch {
	case r < 0x300:
		return false
	case r == joiner, r == nonJoiner,
		0x1F3FB <= r && r <= 0x1F3FF, // skin tones
		0xE0020 <= r && r <= 0xE007F, // the tags of a region's flag
		0x1160 <= r && r <= 0x11FF,   // Hangul vowels and finals
		r == 0x0E33, r == 0x0EB3,     // Thai and Lao AM
		r == 0xFF9E, r == 0xFF9F: // half-width voicing marks
		return true
	}
	return unicode.IsMark(r)
}

func isFlagHalf(r rune) bool { return 0x1F1E6 <= r && r <= 0x1F1FF }

// runeFloor returns the start of the character that holds offset i of s.
func runeFloor(s string, i int) int {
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

// betweenClusters reports whether offset i of s is between grapheme clusters.
func betweenClusters(s string, i int) bool {
	if runeFloor(s, i) != i {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	after, _ := utf8.DecodeRuneInString(s[i:])
	if isFlagHalf(after) {
		halves := (i - len(strings.TrimRightFunc(s[:i], isFlagHalf))) / utf8.RuneLen(after)
		return halves%2 == 0
	}
	joins := before == joiner || before == '\r' && after == '\n' ||
		0x1100 <= before && before <= 0x115F || // a Hangul initial
		strings.ContainsRune(viramas, before) && unicode.IsLetter(after)
	return !joins && !extends(after)
}

// displayWidth estimates the columns that s takes in a fixed-width font.
func displayWidth(s string) int {
	n := 0
	for _, r := range s {
		switch {
		case extends(r):
		case isWide(r):
			n += 2
		default:
			n++
		}
	}
	return n
}
