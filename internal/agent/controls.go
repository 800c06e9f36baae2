package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"errand/internal/core/setting"
)

// This file defines the optional ways to control an agent, besides a prompt.

// An Adjuster is an Agent that applies Turn.Settings. Its methods do no I/O.
type Adjuster interface {
	// Adjustable returns the settings that the agent may have, and their values in its config.
	Adjustable() ([]setting.Name, setting.Values)
}

// ErrBadSetting marks the failure of a turn whose settings the back end does not offer.
var ErrBadSetting = errors.New("the agent has no such setting")

// A ModeChecker is an Adjuster that has modes.
type ModeChecker interface {
	// AsksLess reports whether the agent asks for less in a mode than in the mode that its config sets.
	AsksLess(mode string) bool
}

// A Steerer is an Agent that may be able to add a message to a running turn.
type Steerer interface {
	// Steer returns nil if the running turn of a key has taken the text. After an error the caller stops that
	// turn, and sends the text in a new one. With Traits.NeedsHistory, that turn also has the texts taken before.
	Steer(ctx context.Context, key, text string) error
}

// ErrCannotSteer means that the back end takes no message during a turn, or not at this moment.
var ErrCannotSteer = errors.New("the agent cannot take a message during its turn")

// A LateStopper is an Agent that calls SessionHost.LateOutput.
type LateStopper interface {
	// StopLateOutput stops the work behind a handle, because its turn will not come. It does nothing if a turn has
	// taken that output.
	StopLateOutput(key, handle string)
}

// A SessionHost serves a session that outlives its turns. Unlike a Host, it may be called between turns.
type SessionHost interface {
	// ControlsChanged receives the session's controls after each change. It does not block.
	ControlsChanged(Controls)
	// StoredControls returns the session's last known controls. It is for a session that was restored.
	StoredControls() Controls
	// LateOutput reports that the session has begun to speak with no turn running. Unless it returns an error, a
	// turn follows whose Attach is handle, or else a call of StopLateOutput.
	LateOutput(handle string) error
}

// Controls describe what a session offers, as its back end reports it. They are stored as JSON.
type Controls struct {
	// Current holds the settings that are in force.
	Current setting.Values `json:"current,omitzero"`
	// Replaced holds, for each setting that Errand has changed, the value that applies if nobody chooses one.
	Replaced setting.Values            `json:"replaced,omitzero"`
	Options  map[setting.Name][]Option `json:"options,omitempty"`
	Commands []OwnCommand              `json:"commands,omitempty"`
	Title    string                    `json:"title,omitempty"`
	// Planning means that Errand has switched on a way to plan which the back end does not count among its modes.
	Planning bool `json:"planning,omitempty"`
	// NoPlanApproval means that the back end never asks to leave the mode "plan".
	NoPlanApproval bool `json:"no_plan_approval,omitempty"`
}

// An Option is a value that a back end offers for a setting. Name is for people, and may be empty.
type Option struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
}

// FindOption returns the option that a person means by its id or its name.
func FindOption(options []Option, text string) (Option, bool) {
	i := slices.IndexFunc(options, func(o Option) bool { return o.ID == text })
	if i < 0 {
		i = slices.IndexFunc(options, func(o Option) bool { return strings.EqualFold(o.ID, text) || strings.EqualFold(o.Name, text) })
	}
	if i < 0 {
		return Option{}, false
	}
	return options[i], true
}

// An OwnCommand is one of a back end's slash commands. Name has no slash.
type OwnCommand struct {
	Name string `json:"name"`
	Args string `json:"args,omitempty"`
	Help string `json:"help,omitempty"`
}

// ContextUsed is an Event that says how much of the model's context the session fills, in tokens.
type ContextUsed struct{ Tokens, Size int64 }

// ModeChanged is an Event that says that the agent has switched to another mode by itself.
type ModeChanged string

func (ContextUsed) event() {}
func (ModeChanged) event() {}

// InstructionsBlock formats instructions as the start of a prompt, for a back end that takes no system prompt.
func InstructionsBlock(instructions string) string {
	if instructions == "" {
		return ""
	}
	return "<instructions>\n" + strings.TrimSpace(instructions) + "\n</instructions>\n\n"
}
