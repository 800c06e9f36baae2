package flow

import (
	"fmt"
	"iter"
	"slices"

	"errand/internal/config/yamlfile"
)

// hint ends a message about an unknown name with the one that was meant, or else with the choices.
func hint(name string, known []string) string {
	return "; " + clip(yamlfile.Suggest(name, known), 300)
}

// suggestion is like hint, for choices that are too many to list.
func suggestion(name string, known []string) string {
	if meant := yamlfile.Closest(name, known); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
}

// suggest is suggestion for names from the file itself. It keeps to the first faults, since each
// search goes through all the names.
func (p *parser) suggest(name string, known iter.Seq[string]) string {
	if len(p.faults) > 50 {
		return ""
	}
	return suggestion(name, slices.Collect(known))
}
