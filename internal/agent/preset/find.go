package preset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"errand/internal/config/yamlfile"
	"errand/internal/host/proc"
)

// Installed describes an agent that was found on PATH.
type Installed struct {
	// Name is the name of the preset. Title is the name of the product.
	Name  string `json:"name"`
	Title string `json:"title"`
	// Program is the path of the executable.
	Program string `json:"program"`
	// Advice is set if the ACP adapter is missing, so that the plain program must be used.
	Advice string `json:"advice,omitempty"`
	// Kind, Install and Variables describe the preset itself. See product.
	Kind      string   `json:"-"`
	Install   string   `json:"-"`
	Variables []string `json:"-"`
}

// Find returns the agents on PATH. It does not run them.
func Find() []Installed {
	return slices.DeleteFunc(List(), func(p Installed) bool { return p.Program == "" })
}

// List returns every preset. One that is not on PATH has no Program.
func List() []Installed {
	var all []Installed
	for _, p := range products() {
		found := Installed{Name: p.name, Title: p.title, Kind: kinds()[p.name], Install: p.install, Variables: p.variables}
		if p.adapter != "" {
			found.Program = lookPath(p.adapter) // An adapter includes its own copy of the agent.
		}
		if found.Program == "" {
			found.Program = lookPath(p.name)
			if p.adapter != "" && found.Program != "" {
				found.Advice = fmt.Sprintf("%s lacks its ACP adapter, and so cannot ask for permission. To add it: %s", p.title, p.install)
			}
		}
		all = append(all, found)
	}
	return all
}

// kinds returns the kind of each preset, by its name.
var kinds = sync.OnceValue(func() map[string]string {
	byName := map[string]string{}
	for _, p := range products() {
		entry, _ := yamlfile.Parse(p.name, []byte(p.entry)) // The entries are constants, and valid.
		byName[p.name] = entry.TextOf("kind")
	}
	return byName
})

// lookPath returns the path of a program, or "" if it is not installed.
func lookPath(name string) string {
	program, _ := proc.Find(name, "", nil)
	return program
}

// YAML returns the agents section of an errand.yaml, with an entry for each agent. It contains no secrets.
// If dir is not empty, the agents work there.
func YAML(agents []Installed, dir string) string {
	var text strings.Builder
	text.WriteString("agents:\n")
	for _, found := range agents {
		fmt.Fprintf(&text, "  %s:\n    preset: %s\n", found.Name, found.Name)
		if dir != "" {
			fmt.Fprintf(&text, "    dir: %s\n", dir)
		}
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
		text.WriteString("  # coder:\n  #   preset: opencode\n  #   dir: " + cmp.Or(dir, ".") + "\n")
	}
	return text.String()
}

// Discover returns the YAML of the agents on PATH, for config.Kinds.
func Discover() string { return YAML(Find(), "") }
