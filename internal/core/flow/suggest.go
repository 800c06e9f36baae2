package flow

import (
	"fmt"
	"iter"
	"slices"

	"errand/internal/config/yamlfile"
)

// suggestOrList returns the end of a message about an unknown name. It suggests a similar name, or else lists the
// known names.
func suggestOrList(name string, known []string) string {
	return "; " + truncate(yamlfile.Suggest(name, known), 300)
}

// suggestClosest suggests a similar name, or returns "". Use it if there are too many known names to list.
func suggestClosest(name string, known []string) string {
	if closest := yamlfile.Closest(name, known); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

// suggest is suggestClosest for names that the file defines. It makes suggestions only for the first faults,
// because each search compares all the names.
func (p *parser) suggest(name string, known iter.Seq[string]) string {
	if len(p.faults) > 50 {
		return ""
	}
	return suggestClosest(name, slices.Collect(known))
}
