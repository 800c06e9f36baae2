package flow

import (
	"errors"
	"io"
	"math/bits"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// Evaluations and schema checks run inside the state machine, where nothing can cancel them. So every operation
// pays for its worst case before it runs. One unit of work is about one list item, 8 bytes of text, or 16 bytes of
// new memory. Units do not depend on the clock, so a run has the same result on every machine.

var errTooMuchWork = errors.New("it needs too much work; use less data, or move the work to a run step")

// A budget is the work that is left.
type budget struct{ left int }

func newBudget() *budget { return &budget{left: maxWork} }

// spend subtracts units from the budget, and fails if there were not enough.
func (b *budget) spend(units int) error {
	b.left -= min(units, maxWork+1)
	if b.left < 0 {
		b.left = -1
		return errTooMuchWork
	}
	return nil
}

// A costFunc returns the cost of one operand. It may stop counting once the cost is over limit, so a list that
// contains another list many times is refused quickly.
type costFunc func(value any, limit int) int

// A pairCostFunc returns the part of an operation's cost that depends on both of its first two operands.
type pairCostFunc func(first, second any, limit int) int

// A price lists the costs of an operator or a function. Any of its parts may be missing.
type price struct {
	call    int
	operand costFunc
	pair    pairCostFunc
	// result is for each value that the predicate returns.
	result costFunc
}

// The costs of creating an object, and of starting a function with a predicate. Both mainly pay for memory.
const (
	objectCost = 24
	loopCost   = 32
)

// priceOf returns the price of an operator or a built-in function. By default an operation takes linear time in the
// full size of its operands, so a function that the library adds later is also limited.
func priceOf(name string) price {
	switch name {
	case "and", "&&", "or", "||", "??", "-", "*", "/", "%", "**", "^", "..", "first", "last", "take", "type":
		return price{} // These take constant time. The VM's own memory budget limits ranges.
	case "len":
		return price{operand: textCost}
	case "get":
		return price{call: 8, pair: func(_, key any, limit int) int { return deepCost(key, limit) }}
	case "all", "any", "none", "one", "map", "filter", "find", "findIndex", "findLast", "findLastIndex", "reduce":
		return price{call: loopCost}
	case "count", "sum": // These may have no predicate to pay for the loop.
		return price{call: loopCost, operand: lengthCost}
	case "groupBy":
		return price{call: loopCost + objectCost, operand: scaled(8, lengthCost), result: textCost}
	case "sortBy":
		return price{call: loopCost, operand: sortCost, result: scaled(8, textCost)}
	case "sort", "median":
		return price{call: 8, operand: sortCost}
	case "concat", "flatten", "reverse":
		return price{call: 4, operand: scaled(2, deepCost)}
	case "keys", "values", "toPairs", "fromPairs", "merge", "uniq", "string", "toJSON":
		return price{call: objectCost, operand: scaled(6, deepCost)}
	case "fromJSON":
		return price{call: 64, operand: jsonCost}
	case "date":
		return price{call: 64, operand: scaled(16, deepCost)}
	case "in":
		return price{pair: membershipCost}
	case "contains", "indexOf", "lastIndexOf", "replace":
		return price{operand: deepCost, pair: searchCost}
	case "split", "splitAfter":
		return price{operand: deepCost, pair: splitCost}
	case "trim":
		return price{operand: deepCost, pair: trimCost}
	}
	return price{operand: deepCost}
}

// zoneCost is the extra cost of a date with a time zone, which is loaded for each call.
const zoneCost = 2000

func scaled(factor int, cost costFunc) costFunc {
	return func(value any, limit int) int { return factor * cost(value, limit/factor) }
}

// deepCost is the cost of visiting every part of a value.
func deepCost(value any, limit int) int { return deepCostAt(value, limit, 0) }

func deepCostAt(value any, limit, depth int) int {
	if depth > MaxValueDepth {
		return limit + 1
	}
	each := 1 + depth/4 // The functions flatten and median copy an item once for each level above it.
	total := each
	add := func(item any) bool {
		total += deepCostAt(item, limit-total, depth+1)
		return total <= limit
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		total += v.Len() / 8
	case reflect.Slice:
		if element := v.Type().Elem().Kind(); element == reflect.Int || element == reflect.Uint8 {
			return total + each*v.Len()
		}
		for i := range v.Len() {
			if !add(v.Index(i).Interface()) {
				break
			}
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			if !add(entry.Key().Interface()) || !add(entry.Value().Interface()) {
				break
			}
		}
	}
	return total
}

// lengthCost is the cost of visiting a list's items, but not their parts.
func lengthCost(value any, _ int) int {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice {
		return 1 + v.Len()
	}
	return 1
}

// textCost is the cost of reading a string. Other values cost 1.
func textCost(value any, _ int) int {
	text, _ := value.(string)
	return 1 + len(text)/8
}

func sortCost(value any, limit int) int {
	rounds := bits.Len(uint(lengthCost(value, limit)))
	return max(rounds/2, 2) * deepCost(value, limit)
}

// jsonCost mainly pays for the memory of the decoded values.
func jsonCost(value any, limit int) int {
	text, _ := value.(string)
	return 2*textCost(text, limit) + 3*strings.Count(text, ",") + 3*strings.Count(text, "[") + objectCost*strings.Count(text, "{")
}

// membershipCost is for the in operator, which compares the item with every item of a list.
func membershipCost(item, list any, limit int) int {
	comparison := deepCost(item, limit)
	if _, isText := item.(string); isText {
		comparison = 1 + comparison/32 // Comparing memory is fast.
	}
	return comparison * lengthCost(list, limit)
}

// searchCost is the worst case of a substring search, where most of the substring matches in many places.
func searchCost(text, substring any, _ int) int {
	a, _ := text.(string)
	b, _ := substring.(string)
	return max(len(a)-len(b), 0) * len(b) / 4096
}

// splitCost adds the memory of the parts, which the VM counts only after it has allocated them.
func splitCost(text, separator any, limit int) int {
	cost := searchCost(text, separator, limit)
	if cost > limit {
		return cost
	}
	a, _ := text.(string)
	b, _ := separator.(string)
	return cost + 2*strings.Count(a, b)
}

// trimCost is for looking up each character of the text in the set of characters to remove.
func trimCost(text, characters any, limit int) int {
	return textCost(text, limit) * textCost(characters, limit)
}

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
