// Package config reads errand.yaml and the .env beside it.
//
// It knows no kind of agent or channel by name. Each adapter declares a settings struct, whose
// fields carry `yaml:"key"` or `yaml:"key,required"` tags, and Kinds hands those to Load.
package config

import "time"

// Config is a checked errand.yaml with its defaults filled in and its paths made absolute.
type Config struct {
	// File is empty when no file was found.
	File string
	// Workspace is the file's folder, or else the working directory.
	Workspace string
	// Secrets are all the values that must be masked.
	Secrets []string

	Listen string `yaml:"listen"`
	// Hosts are further names by which the server may be addressed, as behind a proxy.
	Hosts    []string `yaml:"hosts"`
	Data     string   `yaml:"data"`
	Token    Secret   `yaml:"token"`
	Language string   `yaml:"language"`
	// Database is PostgreSQL's address, or empty for SQLite in Data. With it, Node names this process among
	// the others, and Lease is how long it may be silent before they take over its work.
	Database Secret        `yaml:"database"`
	Node     string        `yaml:"node"`
	Lease    time.Duration `yaml:"lease"`
	// Zone is that of schedules and of daily limits. It is empty for the machine's.
	Zone string `yaml:"zone"`
	// Retention is how long finished work is kept. Zero is for ever.
	Retention time.Duration `yaml:"retention"`
	// MaxProcesses caps the agent processes that are alive at once.
	MaxProcesses int    `yaml:"max_processes"`
	Limits       Limits `yaml:"limits"`

	Agents    map[string]*Agent     `yaml:"agents"`
	Channels  map[string]*Channel   `yaml:"channels"`
	Schedules map[string]*Schedule  `yaml:"schedules"`
	MCP       map[string]*MCPServer `yaml:"mcp"`
	Browser   Browser               `yaml:"browser"`
	// Resources are what flows may ask for: folders, as absolute paths, and secrets.
	Resources map[string]string `yaml:"resources"`

	// empty is true if the file has no settings.
	empty bool
	// presetVariables holds the names of the variables that presets took from the environment or from .env.
	presetVariables map[string]bool
}

// Limits caps what Errand stores.
type Limits struct {
	// Files is the maximum total size of all stored files, in bytes.
	Files int64 `yaml:"files"`
}

// Agent holds the keys that every kind of agent has.
type Agent struct {
	Kind string `yaml:"kind"`
	// Preset names the entry of Kinds.Presets that gave the keys which the file left out.
	Preset string `yaml:"preset"`
	// Dir may hold ConversationPlaceholder.
	Dir      string       `yaml:"dir"`
	Effects  []string     `yaml:"effects"`
	Commands CommandRules `yaml:"commands"`
	// AgentCommands names the agent's own slash commands that everyone may use. The names have no slash.
	AgentCommands []string `yaml:"agent_commands"`
	// Tools names groups of Errand's own, and servers under MCP. ToolRules are by the tools' own names.
	Tools     []string      `yaml:"tools"`
	ToolRules CommandRules  `yaml:"tool_rules"`
	MaxTurns  int           `yaml:"max_turns"`
	Timeout   time.Duration `yaml:"timeout"`
	Enabled   bool          `yaml:"enabled"`
	// PermissionTimeout is how long a person has to answer one of the agent's requests.
	PermissionTimeout time.Duration `yaml:"permission_timeout"`
	// Repeatable overrides what the kind says about asking again after a crash.
	Repeatable *bool `yaml:"repeatable"`
	// OnInterrupt is "recover" or "stop".
	OnInterrupt string `yaml:"on_interrupt"`
	// Nodes are those that have it. Empty is all.
	Nodes []string `yaml:"nodes"`

	// Settings is the value from Kinds.Agents, filled from the remaining keys.
	Settings any
}

// ConversationPlaceholder stands for a folder name of each conversation's own in Agent.Dir.
// Load accepts any spacing inside the braces and leaves this form.
const ConversationPlaceholder = "{{ conversation }}"

// CommandRules narrow the command effect, or an agent's tools, by pattern.
type CommandRules struct {
	Allow []string `yaml:"allow" items:"patterns"`
	Ask   []string `yaml:"ask" items:"patterns"`
	Deny  []string `yaml:"deny" items:"patterns"`
}

// Channel holds the keys that every kind of channel has.
type Channel struct {
	Kind string `yaml:"kind"`
	// Agent is empty where a published Flow answers instead.
	Agent       string   `yaml:"agent"`
	Flow        string   `yaml:"flow"`
	Allow       []string `yaml:"allow"`
	Admins      []string `yaml:"admins"`
	Placeholder string   `yaml:"placeholder"`
	// Offers are the agents and flows that people may pick, besides the one that answers them.
	Offers []string `yaml:"offers"`
	// Pairing offers strangers a code. Without it they are ignored.
	Pairing bool `yaml:"pairing"`
	// DailyTurns is for each sender, and IdleReset is how long a conversation rests before it starts
	// afresh. Zero is no limit.
	DailyTurns int           `yaml:"daily_turns"`
	IdleReset  time.Duration `yaml:"idle_reset"`
	// Busy is "queue", "interrupt" or "merge".
	Busy string `yaml:"busy"`
	// SendRate is "platform" or "unlimited".
	SendRate string `yaml:"send_rate"`
	// OnUnknown is "repeat" or "hold".
	OnUnknown string `yaml:"on_unknown"`

	// Settings is the value from Kinds.Channels, filled from the remaining keys.
	Settings any
}

// Kinds maps each value of a "kind" key to a function that returns a pointer to that kind's
// settings, holding their defaults.
type Kinds struct {
	Agents   map[string]func() any
	Channels map[string]func() any

	// Presets are the values of an agent's "preset" key.
	Presets map[string]Preset
	// Discover, if set, returns the text that stands in for a file where there is none.
	Discover func() string
}

// A Checker is a settings struct with rules beyond its types. It calls fault for each key whose
// value is wrong, with a problem that names the cause and the next step.
type Checker interface {
	Check(report func(key, problem string))
}

// A Secret is a setting that is listed in Config.Secrets and prints as a mask.
type Secret string

func (Secret) String() string { return "[secret]" }

// Env is the variables that a child process is given. Values whose name, or whose ${NAME}, looks
// like a credential's are listed in Config.Secrets.
type Env map[string]string

// Command is a program and its arguments: a list, or one string that is split as a shell would,
// with nothing expanded. A relative program path with a slash in it is made absolute from the
// workspace.
type Command []string
