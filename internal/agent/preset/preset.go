// Package preset has ready-made config entries for well-known agents, and finds those that are installed.
// Each entry starts its agent so that it asks for permission.
package preset

import (
	"cmp"
	"crypto/rand"
	"slices"
	"sync"

	"errand/internal/config"
)

// A product is one vendor's agent.
type product struct {
	name, title string
	// adapter is the program that speaks ACP for the product, if the product does not speak ACP itself.
	adapter string
	// install is the command that installs the adapter, or the program if there is no adapter.
	install string
	// entry is the default config entry. plainEntry is the entry that works without the adapter.
	entry, plainEntry string
	// variables are the environment variables that are passed on: keys, settings folders and server URLs.
	variables []string
	state     config.PresetState
	// reportsCost means that the product says what its turns cost.
	reportsCost bool
}

// All returns the presets by name, for config.Kinds.
func All() map[string]config.Preset {
	presets := map[string]config.Preset{}
	for _, p := range products() {
		entries := []string{p.entry}
		if p.install != "" {
			entries[0] += "\ninstall: " + p.install
		}
		if p.plainEntry != "" {
			entries = append(entries, p.plainEntry)
		}
		p.state.Programs = []string{p.name, cmp.Or(p.adapter, p.name)}
		presets[p.name] = config.Preset{Entries: entries, Variables: p.variables, State: p.state}
	}
	return presets
}

// ReportsCost reports whether the agent of a preset is known to say what its turns cost.
func ReportsCost(name string) bool {
	return slices.ContainsFunc(products(), func(p product) bool { return p.name == name && p.reportsCost })
}

// serverPassword is generated once for each process, so that reloading the config does not look like a
// change.
var serverPassword = sync.OnceValue(rand.Text)
