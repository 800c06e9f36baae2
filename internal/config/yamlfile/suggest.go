package yamlfile

import (
	"fmt"
	"slices"
	"strings"
)

// Closest returns the choice that word is most likely a misspelling of, or "" if none is near.
// Letter case and the separators - and _ make no difference.
func Closest(word string, choices []string) string {
	typed := fold(word)
	best, least := "", min(max(len(typed)/3, 1), 3)+1
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		wanted := fold(choice)
		if max(len(wanted)-len(typed), len(typed)-len(wanted)) >= least {
			continue
		}
		if d := distance(typed, wanted); d < least && d < len(wanted) {
			best, least = choice, d
		}
	}
	return best
}

// Suggest ends a message about an unknown word: `did you mean "x"?`, or else `choose from a, b, c`.
func Suggest(word string, choices []string) string {
	if choice := Closest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	if len(choices) == 0 {
		return "there are none to choose from"
	}
	return "choose from " + strings.Join(slices.Sorted(slices.Values(choices)), ", ")
}

func fold(word string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(word)), func(r rune) bool { return r == '-' || r == '_' })
}

// distance counts the insertions, deletions, replacements and swaps of neighbours from a to b.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
