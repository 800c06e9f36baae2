package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"unicode"

	"errand/internal/agent"
	"errand/internal/core/setting"
	"errand/internal/text/redact"
)

// This file follows what a session offers: its settings, its commands and its title.

// Limits on what is kept of an agent's lists. Lengths are in characters.
const (
	maxListed     = 500
	maxNameLength = 200
	maxHelpLength = 100
)

// legacyModelOption stands for the id of a config option, in an agent that has only session/set_model.
const legacyModelOption = "session/set_model"

// sessionState is the result of a request that opens a session or changes one of its settings.
type sessionState struct {
	SessionID     string         `json:"sessionId"`
	ConfigOptions []configOption `json:"configOptions"`
	Modes         *struct {
		Current   string         `json:"currentModeId"`
		Available []selectOption `json:"availableModes"`
	} `json:"modes"`
	Models *struct {
		Current   string         `json:"currentModelId"`
		Available []selectOption `json:"availableModels"`
	} `json:"models"`
}

type configOption struct {
	ID           string          `json:"id"`
	Category     string          `json:"category"`
	CurrentValue json.RawMessage `json:"currentValue"`
	Options      []selectOption  `json:"options"`
}

// A selectOption is a value of a config option, a mode or a model. Or else it is a group of Options.
type selectOption struct {
	Value   string         `json:"value"`
	ID      string         `json:"id"`
	ModelID string         `json:"modelId"`
	Name    string         `json:"name"`
	Options []selectOption `json:"options"`
}

type availableCommand struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Hint string `json:"hint"`
	} `json:"input"`
}

// settingName returns the setting that an option is for, or "". The category is optional in ACP.
func (o *configOption) settingName() setting.Name {
	switch cmp.Or(o.Category, o.ID) {
	case "model":
		return setting.Model
	case "thought_level", "effort", "reasoning_effort":
		return setting.Effort
	case "mode":
		return setting.Mode
	}
	return ""
}

func flattenOptions(into []agent.Option, options []selectOption) []agent.Option {
	for _, o := range options {
		if id := cmp.Or(o.Value, o.ID, o.ModelID); id != "" && len(id) <= maxNameLength && len(into) < maxListed {
			into = append(into, agent.Option{ID: id, Name: redact.Excerpt(o.Name, maxHelpLength)})
		}
		into = flattenOptions(into, o.Options)
	}
	return into
}

// mergeState takes the settings from a response or an update. The caller holds s.mu.
func (s *session) mergeState(state *sessionState) {
	options := map[setting.Name][]agent.Option{} // a new map, because the host may still have the old one
	maps.Copy(options, s.controls.Options)
	merge := func(name setting.Name, id, current string, offered []selectOption) {
		s.optionIDs.Set(name, id)
		s.controls.Current.Set(name, redact.Excerpt(current, maxNameLength))
		options[name] = flattenOptions(nil, offered)
	}
	if modes := state.Modes; modes != nil {
		merge(setting.Mode, "mode", modes.Current, modes.Available)
	}
	if models := state.Models; models != nil {
		merge(setting.Model, legacyModelOption, models.Current, models.Available)
	}
	if state.ConfigOptions != nil { // The list is complete, and the new model may have no efforts.
		merge(setting.Effort, "", "", nil)
	}
	seen := map[setting.Name]bool{"": true}
	for _, o := range state.ConfigOptions {
		if name := o.settingName(); !seen[name] {
			seen[name] = true
			merge(name, o.ID, rawText(o.CurrentValue), o.Options)
		}
	}
	if modes := s.addPlanMode(state.ConfigOptions, options[setting.Mode]); modes != nil {
		options[setting.Mode] = modes
	}
	s.controls.Options, s.controls.NoPlanApproval = options, s.peer.product() == openCode
}

// trackControls takes what an update says about the session. The caller holds s.mu.
func (s *session) trackControls(u *update) {
	switch u.Type {
	case "config_option_update":
		s.mergeState(&sessionState{ConfigOptions: u.ConfigOptions})
	case "current_mode_update":
		s.controls.Current.Mode = redact.Excerpt(u.CurrentModeID, maxNameLength)
	case "session_info_update":
		s.controls.Title = cmp.Or(redact.Excerpt(u.Title, maxHelpLength), s.controls.Title)
	case "available_commands_update":
		s.controls.Commands = ownCommands(u.AvailableCommands)
	default:
		return
	}
	s.publishControls()
}

// ownCommands leaves out subcommands, and the commands that an agent has only for its own use.
func ownCommands(available []availableCommand) (commands []agent.OwnCommand) {
	for _, c := range available {
		name := strings.TrimPrefix(c.Name, "/")
		isOneWord := name != "" && !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
		if isOneWord && name[0] != '_' && len(name) <= maxNameLength && len(commands) < maxListed {
			commands = append(commands, agent.OwnCommand{
				Name: name, Args: redact.Excerpt(c.Input.Hint, maxHelpLength), Help: redact.Excerpt(c.Description, maxHelpLength),
			})
		}
	}
	return commands
}

// publishControls passes the controls to the host, if they have changed. The caller holds s.mu.
func (s *session) publishControls() {
	if s.host != nil && !reflect.DeepEqual(s.controls, s.published) {
		s.published = s.controls
		s.host.ControlsChanged(s.controls)
	}
}

// loadControls begins with what was known of the session in an earlier process.
func (s *session) loadControls(host agent.SessionHost) {
	if host == nil {
		return
	}
	stored := host.StoredControls()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.controls, s.published = stored, stored
}
