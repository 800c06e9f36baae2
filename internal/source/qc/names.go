package qc

import (
	"strconv"
	"strings"
)

// caseNames are the folder name and the step id that are derived from a case's id.
type caseNames struct{ folder, step string }

// maxNameLength leaves room in a step id for a prefix and a number.
const maxNameLength = 54

// nameCases gives each case a step id, and a folder name that is valid on every system. Both are unique,
// ignoring letter case.
func nameCases(cases []Case) []caseNames {
	folders, steps := nameSet{"con": true, "prn": true, "aux": true, "nul": true}, nameSet{}
	for i := range 10 { // Windows also reserves these names for devices.
		folders["com"+strconv.Itoa(i)], folders["lpt"+strconv.Itoa(i)] = true, true
	}
	names := make([]caseNames, len(cases))
	for i, c := range cases {
		name := strings.Join(strings.FieldsFunc(c.ID, func(r rune) bool {
			return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
		}), "-")
		if name = name[:min(len(name), maxNameLength)]; name == "" {
			name = "case-" + strconv.Itoa(i+1)
		}
		step := strings.ToLower(strings.ReplaceAll(name, "-", "_"))
		if step[0] < 'a' {
			step = "case_" + step
		}
		names[i] = caseNames{folders.reserve(name, "-"), steps.reserve(step, "_")}
	}
	return names
}

// A nameSet holds the names that are in use, in lower case.
type nameSet map[string]bool

// reserve adds a name to the set and returns it. If the name is in use, a number is appended first.
func (set nameSet) reserve(name, separator string) string {
	free := name
	for n := 2; set[strings.ToLower(free)]; n++ {
		free = name + separator + strconv.Itoa(n)
	}
	set[strings.ToLower(free)] = true
	return free
}
