package acp

import (
	"fmt"
	"time"

	"errand/internal/config"
)

// The values of Settings.Process.
const (
	Shared          = "shared"
	PerConversation = "per_conversation"
)

// Settings are the keys of an agent of kind acp.
type Settings struct {
	Command config.Command `yaml:"command,required"`
	Env     config.Env     `yaml:"env"`
	// Install says how to get the program, for when it is missing.
	Install string `yaml:"install"`
	// Product names the agent, so that Errand can make it ask for permission. Presets set it.
	Product string `yaml:"product" oneof:"claude codex gemini opencode qwen"`
	// Mode is the agent's mode for every turn. The default is the product's mode that asks.
	Mode string `yaml:"mode"`
	// Process is Shared or PerConversation.
	Process string `yaml:"process" oneof:"shared per_conversation"`
	// HandshakeTimeout bounds the first exchange with a process, and each opening of a session.
	HandshakeTimeout time.Duration `yaml:"handshake_timeout"`
	// IdleTimeout ends a turn that shows no sign of life. Waiting for a permission does not count.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// KeepAlive is how long an unused process or session lives.
	KeepAlive time.Duration `yaml:"keep_alive"`
}

var _ config.Checker = (*Settings)(nil)

// Defaults returns the settings of an agent that gives only its command.
func Defaults() *Settings {
	return &Settings{
		Process:          Shared,
		HandshakeTimeout: time.Minute,
		IdleTimeout:      10 * time.Minute,
		KeepAlive:        30 * time.Minute,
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
}
