package flow

import (
	"fmt"
	"iter"
	"slices"

	"errand/internal/config/yamlfile"
)

// suggestOrList ends a message about an unknown name with the one that was meant, or else with the choices.
func suggestOrList(name string, known []string) string {
	return "; " + truncate(yamlfile.Suggest(name, known), 300)
}

// suggestClosest is like hint, for choices that are too many to list.
func suggestClosest(name string, known []string) string {
	if closest := yamlfile.Closest(name, known); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

// suggest is suggestion for names from the file itself. It keeps to the first faults, since each
// search goes through all the names.
func (p *parser) suggest(name string, known iter.Seq[string]) string {
	if len(p.faults) > 50 {
		return ""
	}
	return suggestClosest(name, slices.Collect(known))
}
