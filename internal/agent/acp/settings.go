package acp

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"errand/internal/config"
	"errand/internal/core/setting"
)

// The values of Settings.Process.
const (
	Shared          = "shared"
	PerConversation = "per_conversation"
)

// Settings is the configuration of an agent of kind acp.
type Settings struct {
	Command config.Command `yaml:"command,required"`
	Env     config.Env     `yaml:"env"`
	// Install is the command that installs the program. It is shown if the program is missing.
	Install string `yaml:"install"`
	// Product names the agent, so that Errand can make it ask for permission. Presets set it.
	Product string `yaml:"product" oneof:"claude codex gemini opencode qwen"`
	// Values apply unless a turn has its own. The default mode is the product's mode that asks.
	setting.Values
	// Process is Shared or PerConversation.
	Process string `yaml:"process" oneof:"shared per_conversation"`
	// HandshakeTimeout limits the handshake, and each request that opens a session or changes a setting.
	HandshakeTimeout time.Duration `yaml:"handshake_timeout"`
	// IdleTimeout fails a turn that has no activity for this long. Waiting for a permission counts as
	// activity.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// KeepAlive is how long an unused process or session is kept.
	KeepAlive time.Duration `yaml:"keep_alive"`
	// BackgroundTimeout is how long a session is kept after its last turn if it has background work.
	BackgroundTimeout time.Duration `yaml:"background_timeout"`
}

var _ config.Checker = (*Settings)(nil)

// Defaults returns the default settings.
func Defaults() *Settings {
	return &Settings{
		Process:           Shared,
		HandshakeTimeout:  time.Minute,
		IdleTimeout:       10 * time.Minute,
		KeepAlive:         30 * time.Minute,
		BackgroundTimeout: 4 * time.Hour,
	}
}

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.Process != Shared && s.Process != PerConversation {
		fault("process", fmt.Sprintf("%q is not a way to run processes; use %s or %s", s.Process, Shared, PerConversation))
	}
	positive := func(key string, value time.Duration) {
		if value <= 0 {
			fault(key, "must be longer than zero; give a time such as 90s or 10m")
		}
	}
	positive("handshake_timeout", s.HandshakeTimeout)
	positive("idle_timeout", s.IdleTimeout)
	positive("keep_alive", s.KeepAlive)
	positive("background_timeout", s.BackgroundTimeout)
}

// ProgramName implements config.ProgramNamer. Product also names a program that starts through a wrapper.
func (s *Settings) ProgramName() string { return cmp.Or(s.Product, filepath.Base(s.Command[0])) }

// ProgramEnv implements config.ProgramNamer.
func (s *Settings) ProgramEnv() config.Env { return s.Env }
