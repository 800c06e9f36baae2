package settings

import (
	"strings"

	"errand/internal/config/yamlfile"
)

// A Fault is a mistake that an edit would leave in the config. Path names its key, as in channels.phone.token. For a
// missing key it names the entry, and for a fault in .env it is empty.
type Fault struct{ Path, Problem string }

// Faults implements error.
type Faults []Fault

func (faults Faults) Error() string {
	var lines []string
	for _, f := range faults {
		lines = append(lines, f.Path+": "+f.Problem)
	}
	return strings.Join(lines, "\n")
}

// locate replaces the positions of faults with keys, since nobody has seen the text.
func locate(faults yamlfile.Faults, file, text string) (located Faults) {
	type position struct{ line, column int }
	paths := map[position]string{}
	var visit func(n *yamlfile.Node, path string)
	visit = func(n *yamlfile.Node, path string) {
		paths[position{n.Line, n.Column}] = path
		for _, item := range n.Items {
			visit(item, path)
		}
		for _, e := range n.Entries {
			inner := strings.TrimPrefix(path+"."+e.Key.Text, ".")
			visit(e.Key, inner)
			visit(e.Value, inner)
		}
	}
	if root, _ := yamlfile.Parse(file, []byte(text)); root != nil {
		visit(root, "")
	}
	for _, f := range faults {
		if f.File == file {
			located = append(located, Fault{paths[position{f.Line, f.Column}], f.Problem})
		} else {
			located = append(located, Fault{Problem: f.Error()})
		}
	}
	return located
}
