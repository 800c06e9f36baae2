package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Fault is one mistake in a file.
type Fault struct {
	File         string
	Line, Column int
	Problem      string
}

// Error returns "FILE:LINE:COLUMN: what is wrong", without FILE if there is none.
func (f Fault) Error() string {
	text := fmt.Sprintf("%d:%d: %s", f.Line, f.Column, f.Problem)
	if f.File == "" {
		return text
	}
	return f.File + ":" + text
}

// Faults are all the mistakes that were found.
type Faults []Fault

// Error returns one fault a line, in file order.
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

// sorted also drops repeats, which a mistake under an anchor causes at each alias.
func (fs Faults) sorted() Faults {
	return slices.Compact(slices.SortedFunc(slices.Values(fs), func(a, b Fault) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Problem, b.Problem))
	}))
}

// withFile returns fs, with each fault assigned to file.
func (fs Faults) withFile(file string) Faults {
	for i := range fs {
		fs[i].File = file
	}
	return fs
}
