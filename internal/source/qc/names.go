package qc

import (
	"strconv"
	"strings"
)

// caseNames are what a case's id becomes where not every text will do.
type caseNames struct{ folder, step string }

// maxName leaves room in a step's id for a prefix and a number.
const maxName = 54

// nameCases gives each case a folder that is safe on every system, and a step's id. Both are
// unique, whatever the letter case.
func nameCases(cases []Case) []caseNames {
	folders, steps := taken{"con": true, "prn": true, "aux": true, "nul": true}, taken{}
	for i := range 10 { // Windows keeps these for devices too
		folders["com"+strconv.Itoa(i)], folders["lpt"+strconv.Itoa(i)] = true, true
	}
	names := make([]caseNames, len(cases))
	for i, c := range cases {
		name := strings.Join(strings.FieldsFunc(c.ID, func(r rune) bool {
			return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
		}), "-")
		if name = name[:min(len(name), maxName)]; name == "" {
			name = "case-" + strconv.Itoa(i+1)
		}
		step := strings.ToLower(strings.ReplaceAll(name, "-", "_"))
		if step[0] < 'a' {
			step = "case_" + step
		}
		names[i] = caseNames{folders.claim(name, "-"), steps.claim(step, "_")}
	}
	return names
}

// taken is a set of names in lower case.
type taken map[string]bool

// claim returns name, with a number after it if need be.
func (t taken) claim(name, separator string) string {
	free := name
	for n := 2; t[strings.ToLower(free)]; n++ {
		free = name + separator + strconv.Itoa(n)
	}
	t[strings.ToLower(free)] = true
	return free
}
