package yamlfile

import (
	"fmt"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// The limits of one file.
const (
	MaxSize        = 1 << 20 // bytes
	MaxTokens      = 100_000 // keys, values and punctuation marks
	MaxDepth       = 64      // nesting of lists and maps, also through aliases
	MaxKeys        = 1000    // keys in one map
	MaxKeyLength   = 256     // characters in a key
	MaxAliasValues = 100_000 // nodes that all aliases together expand to
	MaxAliasSize   = 8 << 20 // bytes that all aliases together expand to
)

var (
	tooDeepProblem     = fmt.Sprintf("this is nested deeper than the limit of %d levels", MaxDepth)
	tooManyKeysProblem = fmt.Sprintf("this map has more than the limit of %d keys", MaxKeys)
)

// checkLimits checks the limits on the tokens, before parsing. The parser's time is quadratic in the nesting depth
// and in a map's keys. The depth found here may be too low, so the builder checks it again.
func checkLimits(tokens token.Tokens) Faults {
	if len(tokens) > MaxTokens {
		return Faults{faultAt(tokens[MaxTokens],
			fmt.Sprintf("the file has more than the limit of %d keys, values and punctuation marks", MaxTokens))}
	}
	type level struct{ column, keys int }
	var levels []level
	brackets := 0 // The number of innermost levels that are […] or {…}.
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
		case t.Type == token.MappingStartType, t.Type == token.SequenceStartType:
			brackets++
			levels = append(levels, level{})
		case (t.Type == token.MappingEndType || t.Type == token.SequenceEndType) && brackets > 0:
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
