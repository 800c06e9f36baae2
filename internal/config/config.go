// Package config reads errand.yaml and the .env file beside it.
//
// The package does not know the kinds of agents and channels. Each adapter declares a settings struct whose fields
// have `yaml:"key"` or `yaml:"key,required"` tags, and the caller passes those structs to Load in Kinds.
package config

import "time"

// Config is a validated errand.yaml, with defaults applied and all paths absolute.
type Config struct {
	// File is the path of the config file. It is empty if no file was found.
	File string
	// Workspace is the folder that contains File. Without a file it is the working directory.
	Workspace string
	// Secrets lists every value that must be masked in logs and messages.
	Secrets []string

	Listen string `yaml:"listen"`
	// URL is where people open the workbench, for the links that Errand sends them. It may be empty.
	URL string `yaml:"url"`
	// Hosts lists extra host names that the server accepts, for example behind a proxy.
	Hosts    []string `yaml:"hosts"`
	Data     string   `yaml:"data"`
	Token    Secret   `yaml:"token"`
	Language string   `yaml:"language" oneof:"en zh"`
	// Database is a PostgreSQL URL. If it is empty, Errand uses SQLite in Data. With PostgreSQL, Node is this
	// process's name in the cluster, and Lease is how long the node may miss heartbeats before other nodes take
	// over its work.
	Database Secret        `yaml:"database"`
	Node     string        `yaml:"node"`
	Lease    time.Duration `yaml:"lease"`
	// Zone is the time zone for schedules and daily limits. Empty means the machine's zone.
	Zone string `yaml:"zone"`
	// Retention is how long finished runs are kept. Zero means forever.
	Retention time.Duration `yaml:"retention"`
	// AuditRetention is the same for the audit log.
	AuditRetention time.Duration `yaml:"audit_retention"`
	// MaxProcesses is the maximum number of agent processes that run at once.
	MaxProcesses int `yaml:"max_processes"`
	// Spares is how many sessions and checkouts may be made ahead for new conversations.
	Spares int    `yaml:"spares"`
	Limits Limits `yaml:"limits"`
	// Handover is how long running turns and commands go on without Errand.
	Handover time.Duration `yaml:"handover"`
	// Sandbox holds the defaults for every child process.
	Sandbox *Sandbox `yaml:"sandbox"`

	People map[string]*Person `yaml:"people"`
	SignIn SignIn             `yaml:"signin"`
	// Offers lists the agents, flows and projects that members may use outside chat. Empty means all.
	Offers []string `yaml:"offers"`
	// Approvers applies outside chat, and on a channel that has no setting of its own.
	Approvers string `yaml:"approvers" oneof:"admins asker"`

	// Project is what conversations work on, unless their channel names another. It may be empty.
	Project  string              `yaml:"project"`
	Projects map[string]*Project `yaml:"projects"`

	Agents    map[string]*Agent     `yaml:"agents"`
	Channels  map[string]*Channel   `yaml:"channels"`
	Schedules map[string]*Schedule  `yaml:"schedules"`
	Triggers  map[string]*Trigger   `yaml:"triggers"`
	MCP       map[string]*MCPServer `yaml:"mcp"`
	Browser   Browser               `yaml:"browser"`
	// Transcribe is nil if no server transcribes voice messages.
	Transcribe *Transcribe `yaml:"transcribe"`
	// Resources maps the names that flows declare to absolute folder paths or to secret values.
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

// Agent holds the settings that all kinds of agent share.
type Agent struct {
	Kind string `yaml:"kind"`
	// Preset names the entry of Kinds.Presets that supplies the keys missing from the file.
	Preset string `yaml:"preset"`
	// Dir is the agent's working directory. It may contain ConversationPlaceholder. If the file has no dir, then
	// HasDir is false and Dir is the workspace.
	Dir      string `yaml:"dir"`
	HasDir   bool
	Effects  []string     `yaml:"effects"`
	Commands CommandRules `yaml:"commands"`
	Sandbox  *Sandbox     `yaml:"sandbox"`
	// Description says on the agent's A2A card what it does.
	Description string `yaml:"description"`
	// Instructions reach the agent in every session.
	Instructions string `yaml:"instructions"`
	// AgentCommands names the agent's own slash commands that everyone may use. The names have no slash.
	AgentCommands []string `yaml:"agent_commands"`
	// Tools lists the built-in tool groups and the MCP servers that the agent may use. ToolRules match the names
	// of single tools.
	Tools     []string      `yaml:"tools"`
	ToolRules CommandRules  `yaml:"tool_rules"`
	MaxTurns  int           `yaml:"max_turns"`
	Timeout   time.Duration `yaml:"timeout"`
	Enabled   bool          `yaml:"enabled"`
	// PermissionTimeout is how long a person has to answer a permission request from the agent.
	PermissionTimeout time.Duration `yaml:"permission_timeout"`
	// Repeatable says whether a turn may be sent again after a crash. Nil means the kind's default.
	Repeatable  *bool  `yaml:"repeatable"`
	OnInterrupt string `yaml:"on_interrupt" oneof:"recover stop"`
	// Price applies if the agent reports no cost. Budget is for all people together.
	Price  *Price `yaml:"price"`
	Budget Budget `yaml:"budget"`
	// Nodes lists the cluster nodes that run the agent. Empty means all nodes.
	Nodes []string `yaml:"nodes"`

	// Settings is the kind's own settings struct from Kinds.Agents, filled from the remaining keys.
	Settings any
}

// ConversationPlaceholder in Agent.Dir is replaced by a separate folder name for each conversation. Load accepts
// any spacing inside the braces, and normalizes it to this form.
const ConversationPlaceholder = "{{ conversation }}"

// CommandRules holds the patterns that allow, ask about or deny an agent's commands or tools.
type CommandRules struct {
	Allow []string `yaml:"allow" items:"patterns"`
	Ask   []string `yaml:"ask" items:"patterns"`
	Deny  []string `yaml:"deny" items:"patterns"`
}

// Channel holds the settings that all kinds of channel share.
type Channel struct {
	Kind string `yaml:"kind"`
	// Agent answers the channel's messages. It is empty if a published Flow answers them.
	Agent       string   `yaml:"agent"`
	Flow        string   `yaml:"flow"`
	Allow       []string `yaml:"allow"`
	Admins      []string `yaml:"admins"`
	Placeholder string   `yaml:"placeholder"`
	// Stream shows an answer while it grows. StreamEvery is the time between two updates, or zero for the
	// platform's pace.
	Stream      bool          `yaml:"stream"`
	StreamEvery time.Duration `yaml:"stream_every"`
	// Project is what the channel's conversations work on. It is empty for none.
	Project string `yaml:"project"`
	// Offers lists the other agents, flows and projects that people in this channel may choose.
	Offers []string `yaml:"offers"`
	// Pairing sends a pairing code to unknown senders. If it is false, they are ignored.
	Pairing bool `yaml:"pairing"`
	// Approvers says who answers an agent's requests: the admins, or also whoever asked the agent.
	Approvers string `yaml:"approvers" oneof:"admins asker"`
	// Budget is for each sender who has none of their own.
	Budget Budget `yaml:"budget"`
	// DailyTurns is the maximum number of turns for each sender in a day. IdleReset is how long a conversation may
	// be idle before it is reset. Zero means no limit.
	DailyTurns int           `yaml:"daily_turns"`
	IdleReset  time.Duration `yaml:"idle_reset"`
	Busy       string        `yaml:"busy" oneof:"queue interrupt merge steer"`
	SendRate   string        `yaml:"send_rate" oneof:"platform unlimited"`
	OnUnknown  string        `yaml:"on_unknown" oneof:"repeat hold"`

	// Settings is the kind's own settings struct from Kinds.Channels, filled from the remaining keys.
	Settings any
}

// Kinds tells Load which kinds of agent and channel exist. Each map goes from a value of the "kind" key to a
// function that returns a pointer to a new settings struct with its defaults.
type Kinds struct {
	Agents   map[string]func() any
	Channels map[string]func() any

	// Presets maps each value of an agent's "preset" key to its definition.
	Presets map[string]Preset
	// Discover returns the config text to use if there is no file. It may be nil.
	Discover func() string
	// CheckTrigger reports the keys of a trigger whose expressions are invalid. It may be nil.
	CheckTrigger func(t *Trigger, report func(key, problem string))
}

// A Checker is a settings struct that validates itself after it is decoded. Check calls report for each key with
// an invalid value. The problem must name the cause and the next step.
type Checker interface {
	Check(report func(key, problem string))
}

// A Secret is a setting that must not be shown. Load adds it to Config.Secrets, and it prints as "[secret]".
type Secret string

func (Secret) String() string { return "[secret]" }

// Env holds the environment variables for a child process. Load adds a value to Config.Secrets if its name, or a
// ${NAME} in it, looks like the name of a credential.
type Env map[string]string

// Command is a program and its arguments. In the file it is a list, or one string that SplitCommand splits. If the
// program is a relative path with a slash, Load resolves it against the workspace.
type Command []string
