package command

import (
	"path/filepath"
	"slices"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
)

// The values of Settings.Prompt.
const (
	OnStdin    = "stdin"
	AsArgument = "argument"
)

// The values of Settings.Output that are not the name of a dialect.
const (
	// Text uses the whole output as the answer.
	Text = "text"
	// JSON reads JSON lines, and detects their dialect.
	JSON = "json"
)

// Settings is the configuration of an agent of kind command.
type Settings struct {
	Command config.Command `yaml:"command,required"`
	Env     config.Env     `yaml:"env"`
	// Install is the command that installs the program. It is shown if the program is missing.
	Install string `yaml:"install"`
	// Prompt is OnStdin or AsArgument.
	Prompt string `yaml:"prompt" oneof:"stdin argument"`
	// Output is Text, JSON or the name of a dialect.
	Output     string     `yaml:"output" oneof:"text json opencode gemini qwen codex claude"`
	EffectArgs EffectArgs `yaml:"effect_args"`
	// History puts a conversation's earlier turns before each prompt.
	History bool `yaml:"history"`
	// MaxOutput is the limit, in bytes, on the standard output of one turn.
	MaxOutput int `yaml:"max_output"`
	// IdleTimeout fails a turn whose program writes nothing to stdout or stderr for this long.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
}

// EffectArgs are extra arguments for each permission level. The program cannot ask for permission, so these
// arguments are the only thing that limits it to the turn's effects.
type EffectArgs struct {
	None  []string `yaml:"none" items:"arguments"`
	Read  []string `yaml:"read" items:"arguments"`
	Write []string `yaml:"write" items:"arguments"`
	Full  []string `yaml:"full" items:"arguments"`
}

// forEffects returns the arguments for the most powerful of the effects.
func (a EffectArgs) forEffects(effects []agent.Effect) []string {
	switch {
	case slices.Contains(effects, agent.Command):
		return a.Full
	case slices.Contains(effects, agent.Write):
		return a.Write
	case slices.Contains(effects, agent.Read):
		return a.Read
	}
	return a.None
}

var _ config.Checker = (*Settings)(nil)

// Defaults returns the default settings.
func Defaults() *Settings {
	return &Settings{Prompt: OnStdin, Output: Text, MaxOutput: 32 << 20, IdleTimeout: 10 * time.Minute}
}

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.MaxOutput <= 0 {
		fault("max_output", "must be above zero; give a number of bytes")
	}
	if s.IdleTimeout <= 0 {
		fault("idle_timeout", "must be longer than zero; give a time such as 90s or 10m")
	}
}

// ProgramName implements config.ProgramNamer.
func (s *Settings) ProgramName() string { return filepath.Base(s.Command[0]) }

// ProgramEnv implements config.ProgramNamer.
func (s *Settings) ProgramEnv() config.Env { return s.Env }
