package client

import "errand/internal/config"

// Settings are the parts of errand.yaml that can be edited entry by entry.
type Settings struct {
	File string `json:"file"`
	// Exists is false until the first change, which writes the file that `errand init` would.
	Exists bool `json:"exists"`
	// Revision changes with the file's content.
	Revision string `json:"revision"`
	// ReadOnly says why changes are refused, if they are.
	ReadOnly string `json:"read_only,omitempty"`
	// Sections has agents, channels, projects, people and triggers.
	Sections map[string]SettingsSection `json:"sections"`
	Presets  []AgentPreset              `json:"presets"`
}

// A SettingsSection has the entries of a section in the file's order, and the keys that they can have.
type SettingsSection struct {
	config.Form
	Entries []SettingsEntry `json:"entries"`
}

// A SettingsEntry holds the values that the file gives one name. A nested key has dots, as in budget.daily_usd.
type SettingsEntry struct {
	Name   string                   `json:"name"`
	Values map[string]SettingsValue `json:"values"`
}

// A SettingsValue is one value or a list, as it is written: a ${NAME} is not replaced.
type SettingsValue struct {
	Text  string   `json:"text,omitempty"`
	Items []string `json:"items,omitempty"`
	// Secret replaces a value that is never shown. In a change, it sends Text to .env, whatever its key.
	Secret bool `json:"secret,omitempty"`
}

// An AgentPreset is a value for an agent's preset key.
type AgentPreset struct {
	Name      string `json:"name"`
	Title     string `json:"title"`
	Installed bool   `json:"installed"`
	// Kind is the one that the preset gives an agent. Install is the command that installs the program or its adapter.
	Kind    string `json:"kind"`
	Install string `json:"install,omitempty"`
	// Variables are those that the program reads, such as its API key.
	Variables []string `json:"variables,omitempty"`
	// Advice says how to add the missing ACP adapter. Without it, the agent needs kind: command.
	Advice string `json:"advice,omitempty"`
}

// A SettingsChange adds an entry, or changes some of its keys. An empty value removes its key.
type SettingsChange struct {
	// Revision is that of the Settings that the change is based on. A test needs none.
	Revision string                   `json:"revision,omitempty"`
	Values   map[string]SettingsValue `json:"values" maxProperties:"200"`
}
