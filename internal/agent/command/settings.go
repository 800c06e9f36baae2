package command

import (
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

// The values of Settings.Output that name no dialect.
const (
	// Text takes all that the program prints as its answer.
	Text = "text"
	// JSON reads JSON lines, and tells their dialect by their shape.
	JSON = "json"
)

// Settings are the keys of an agent of kind command.
type Settings struct {
	Command config.Command `yaml:"command,required"`
	Env     config.Env     `yaml:"env"`
	// Install says how to get the program, for when it is missing.
	Install string `yaml:"install"`
	// Prompt is OnStdin or AsArgument.
	Prompt string `yaml:"prompt" oneof:"stdin argument"`
	// Output is Text, JSON or the name of a dialect.
	Output     string     `yaml:"output" oneof:"text json opencode gemini qwen codex claude"`
	EffectArgs EffectArgs `yaml:"effect_args"`
	// History puts a conversation's earlier turns before each prompt.
	History bool `yaml:"history"`
	// MaxOutput is how many bytes one turn may print on its standard output.
	MaxOutput int `yaml:"max_output"`
	// IdleTimeout is how long the program may print nothing on either output.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
}

// EffectArgs are further arguments for each level of trust. They are all that holds a program to a
// turn's effects, since it has no way to ask.
type EffectArgs struct {
	None  []string `yaml:"none" items:"arguments"`
	Read  []string `yaml:"read" items:"arguments"`
	Write []string `yaml:"write" items:"arguments"`
	Full  []string `yaml:"full" items:"arguments"`
}

// of returns the arguments for the strongest of the effects.
func (a EffectArgs) of(effects []agent.Effect) []string {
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

// Defaults returns the settings of an agent that gives only its command.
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
