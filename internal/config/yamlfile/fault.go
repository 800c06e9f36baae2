package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Fault is one mistake in a file, with its position.
type Fault struct {
	File         string
	Line, Column int
	Problem      string
}

// Error returns "FILE:LINE:COLUMN: problem". It omits FILE if the fault has no file name.
func (f Fault) Error() string {
	text := fmt.Sprintf("%d:%d: %s", f.Line, f.Column, f.Problem)
	if f.File == "" {
		return text
	}
	return f.File + ":" + text
}

// Faults is a list of mistakes. It implements error.
type Faults []Fault

// Error returns the faults in file order, one per line.
func (fs Faults) Error() string {
	var lines []string
	for _, f := range fs.sorted() {
		lines = append(lines, f.Error())
	}
	return strings.Join(lines, "\n")
}

// Err returns the Faults in file order, or nil if there are none.
func (fs Faults) Err() error {
	if len(fs) == 0 {
		return nil
	}
	return fs.sorted()
}

// sorted returns the faults in file order. It drops duplicates, which aliases of a faulty anchor cause.
func (fs Faults) sorted() Faults {
	return slices.Compact(slices.SortedFunc(slices.Values(fs), func(a, b Fault) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Problem, b.Problem))
	}))
}

// Closest returns the choice that word most likely misspells, or "". It ignores letter case, - and _.
func Closest(word string, choices []string) string {
	typed := normalizeWord(word)
	best, bestDistance := "", min(max(len(typed)/3, 1), 3)+1
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		wanted := normalizeWord(choice)
		if max(len(wanted)-len(typed), len(typed)-len(wanted)) >= bestDistance {
			continue
		}
		if d := editDistance(typed, wanted); d < bestDistance && d < len(wanted) {
			best, bestDistance = choice, d
		}
	}
	return best
}

// Suggest returns the end of a message about an unknown word. It is `did you mean "x"?` if a choice is similar,
// and otherwise `choose from a, b, c`.
func Suggest(word string, choices []string) string {
	if choice := Closest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	if len(choices) == 0 {
		return "there are none to choose from"
	}
	return "choose from " + strings.Join(slices.Sorted(slices.Values(choices)), ", ")
}

func normalizeWord(word string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(word)), func(r rune) bool { return r == '-' || r == '_' })
}

// editDistance returns the number of insertions, deletions, replacements and adjacent swaps that turn a into b.
func editDistance(a, b []rune) int {
	twoRowsUp, previousRow, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		twoRowsUp, previousRow, row = previousRow, row, twoRowsUp
		row[0] = i + 1
		for j := range b {
			replace := previousRow[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previousRow[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoRowsUp[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
