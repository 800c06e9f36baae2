// Package preset knows the agents that people have installed: how to start each so that it asks
// before it acts, and how to find it.
package preset

import (
	"crypto/rand"
	"sync"

	"errand/internal/config"
)

// A product is one vendor's agent.
type product struct {
	name, title string
	// adapter is the program that speaks ACP for it, where it does not do so itself.
	adapter string
	// install is the command that gets the adapter, or else the program.
	install string
	// entry is the usual way to run it. plain needs no adapter.
	entry, plain string
	// variables hold its keys, and say where its settings and its server are.
	variables []string
}

// All returns the presets by name, for config.Kinds.
func All() map[string]config.Preset {
	presets := map[string]config.Preset{}
	for _, p := range products() {
		entries := []string{p.entry}
		if p.install != "" {
			entries[0] += "\ninstall: " + p.install
		}
		if p.plain != "" {
			entries = append(entries, p.plain)
		}
		presets[p.name] = config.Preset{Entries: entries, Variables: p.variables}
	}
	return presets
}

// serverPassword stays the same for as long as Errand runs, so that a config which is read again
// has not changed.
var serverPassword = sync.OnceValue(rand.Text)
