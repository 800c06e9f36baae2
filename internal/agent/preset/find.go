package preset

import (
	"fmt"
	"strings"

	"errand/internal/host/proc"
)

// Found is an agent that is installed.
type Found struct {
	// Name is the preset's, and Title the product's.
	Name  string `json:"name"`
	Title string `json:"title"`
	// Program is the path of what would be run.
	Program string `json:"program"`
	// Advice is set where the ACP adapter is missing, so that the plain program has to do.
	Advice string `json:"advice,omitempty"`
}

// Find returns the agents on PATH. It looks at files, and runs nothing.
func Find() []Found {
	var all []Found
	for _, p := range products() {
		found := Found{Name: p.name, Title: p.title}
		if p.adapter != "" {
			found.Program = onPath(p.adapter) // An adapter brings its own copy of the agent.
		}
		if found.Program == "" {
			if found.Program = onPath(p.name); p.adapter != "" {
				found.Advice = fmt.Sprintf("%s lacks its ACP adapter, and so cannot ask for permission. To add it: %s", p.title, p.install)
			}
		}
		if found.Program != "" {
			all = append(all, found)
		}
	}
	return all
}

// onPath returns nothing for a program that is not installed.
func onPath(name string) string {
	program, _ := proc.Find(name, "", nil)
	return program
}

// YAML returns the agents section of an errand.yaml, with an entry for each agent. It holds no
// secret and no path.
func YAML(agents []Found) string {
	var text strings.Builder
	text.WriteString("agents:\n")
	for _, found := range agents {
		fmt.Fprintf(&text, "  %s:\n    preset: %s\n", found.Name, found.Name)
		if found.Advice != "" {
			fmt.Fprintf(&text, "    # %s\n    # Then remove the next line.\n    kind: command\n", found.Advice)
		}
	}
	if len(agents) == 0 {
		var names []string
		for _, p := range products() {
			names = append(names, p.name)
		}
		fmt.Fprintf(&text, "  # No agent was found on PATH. Install one, and name it here: %s.\n", strings.Join(names, ", "))
		text.WriteString("  # coder:\n  #   preset: opencode\n")
	}
	return text.String()
}

// Discover returns the YAML of the agents on PATH, for config.Kinds.
func Discover() string { return YAML(Find()) }
