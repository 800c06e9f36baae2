package yamlfile

import (
	"fmt"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// The limits of one file.
const (
	// MaxSize is in bytes.
	MaxSize = 1 << 20
	// MaxTokens counts keys, values and punctuation marks.
	MaxTokens = 100_000
	// MaxDepth counts lists and maps inside each other, through aliases too.
	MaxDepth = 64
	// MaxKeys is for one map.
	MaxKeys = 1000
	// MaxKeyLength is in characters.
	MaxKeyLength = 256
	// MaxAliasValues and MaxAliasSize, in bytes, bound what all aliases together stand for.
	MaxAliasValues = 100_000
	MaxAliasSize   = 8 << 20
)

var (
	tooDeepProblem     = fmt.Sprintf("this is nested deeper than the limit of %d levels", MaxDepth)
	tooManyKeysProblem = fmt.Sprintf("this map has more than the limit of %d keys", MaxKeys)
)

// checkLimits runs before the parser, whose cost grows with the square of nesting and of a map's
// keys. It may underestimate depth; the builder has the exact figure.
func checkLimits(tokens token.Tokens) Faults {
	if len(tokens) > MaxTokens {
		return Faults{faultAt(tokens[MaxTokens],
			fmt.Sprintf("the file has more than the limit of %d keys, values and punctuation marks", MaxTokens))}
	}
	type level struct{ column, keys int }
	var levels []level
	brackets := 0 // how many of the innermost levels are […] or {…}
	enter := func(t *token.Token) {
		if brackets > 0 {
			return
		}
		for len(levels) > 0 && levels[len(levels)-1].column > t.Position.Column {
			levels = levels[:len(levels)-1]
		}
		if len(levels) == 0 || levels[len(levels)-1].column < t.Position.Column {
			levels = append(levels, level{column: t.Position.Column})
		}
	}
	for i, t := range tokens {
		switch {
		case isOpeningBracket(t):
			brackets++
			levels = append(levels, level{})
		case isClosingBracket(t) && brackets > 0:
			brackets--
			levels = levels[:len(levels)-1]
		case t.Type == token.SequenceEntryType, t.Type == token.MappingKeyType:
			enter(t)
		case t.Type == token.MappingValueType && i > 0:
			key := tokens[i-1]
			enter(key)
			inner := &levels[len(levels)-1]
			if inner.keys++; inner.keys > MaxKeys {
				return Faults{faultAt(key, tooManyKeysProblem)}
			}
			if utf8.RuneCountInString(key.Value) > MaxKeyLength {
				return Faults{faultAt(key, fmt.Sprintf("this key is longer than the limit of %d characters", MaxKeyLength))}
			}
		}
		if len(levels) > MaxDepth {
			return Faults{faultAt(t, tooDeepProblem)}
		}
	}
	return nil
}

func isOpeningBracket(t *token.Token) bool {
	return t.Type == token.MappingStartType || t.Type == token.SequenceStartType
}

func isClosingBracket(t *token.Token) bool {
	return t.Type == token.MappingEndType || t.Type == token.SequenceEndType
}
