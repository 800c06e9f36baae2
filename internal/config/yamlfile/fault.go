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

// sorted returns the faults in file order, without duplicates. A mistake under an anchor is found again at each
// alias.
func (fs Faults) sorted() Faults {
	return slices.Compact(slices.SortedFunc(slices.Values(fs), func(a, b Fault) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Problem, b.Problem))
	}))
}

// withFile sets the file name of each fault, and returns fs.
func (fs Faults) withFile(file string) Faults {
	for i := range fs {
		fs[i].File = file
	}
	return fs
}
