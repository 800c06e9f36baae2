package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/setting"
)

// This file gives a session the model, the effort and the mode of a turn.

var errNotOffered = errors.New("it offers no choice")

// Adjustable implements agent.Adjuster.
func (a *Agent) Adjustable() ([]setting.Name, setting.Values) {
	return setting.Names(), a.settings.Or(setting.Values{Mode: askingModes[a.settings.Product]})
}

// adjust is called before every prompt, because the agent's own settings, a restored transcript or an earlier
// turn may all have made other choices.
func (s *session) adjust(ctx context.Context, turn agent.Turn, note func(agent.Event)) error {
	p := s.peer
	wanted := turn.Settings.Or(p.settings.Values)
	mode, err := s.adjustPlanning(ctx, p.requiredMode(turn))
	if err != nil {
		return err
	}
	wanted.Mode = mode
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.host, s.startMode, s.modeRequired = turn.SessionHost, cmp.Or(wanted.Mode, s.controls.Current.Mode), wanted.Mode != ""
		s.controls.Replaced.Mode = cmp.Or(askingModes[p.product()], s.controls.Replaced.Mode)
		s.publishControls()
	}()
	for _, name := range setting.Names() {
		err := s.adjustOne(ctx, name, wanted.Get(name))
		if name == setting.Effort && turn.Settings.Model != "" && errors.Is(err, errNotOffered) {
			note(agent.Note("The chosen model has no levels of effort, so none is set."))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// adjustOne changes a setting. An empty value brings back the agent's own choice, if Errand has replaced it.
func (s *session) adjustOne(ctx context.Context, name setting.Name, value string) error {
	s.mu.Lock()
	controls, optionID := s.controls, s.optionIDs.Get(name)
	s.mu.Unlock()
	current, replaced := controls.Current.Get(name), controls.Replaced.Get(name)

	target := cmp.Or(value, replaced)
	// A mode must have its exact id, because that decides who may choose it.
	if option, found := agent.FindOption(controls.Options[name], target); found && target != "" && name != setting.Mode {
		target = option.ID
	}
	if target == "" || value != "" && target == current && name != setting.Mode {
		return nil
	}
	err := s.setOption(ctx, name, optionID, target)
	// The agent's own choice may be gone: an effort of another model, or a model that Codex does not list.
	isGone := value == "" && name != setting.Mode && (isRefusal(err) || errors.Is(err, errNotOffered))
	if err != nil && !isGone {
		return s.peer.settingError(name, target, controls.Options[name], err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == "" {
		s.controls.Replaced.Set(name, "")
	} else {
		s.controls.Replaced.Set(name, cmp.Or(replaced, current))
	}
	if isGone && name == setting.Model {
		return agent.Mark(fmt.Errorf("it cannot return to the model %q in this session; start a new one with /new, or send the message again to go on with %q",
			target, current), agent.ErrBadSetting)
	}
	return nil
}

func (s *session) setOption(ctx context.Context, name setting.Name, optionID, value string) error {
	call := func(method string, params any) error {
		return s.peer.callWith(ctx, method, params, nil, func(r response) {
			s.takeState(r, func(*sessionState) { s.controls.Current.Set(name, value) })
		})
	}
	switch {
	case name == setting.Mode:
		err := call("session/set_mode", setModeParams{SessionID: s.id, ModeID: value})
		if !hasCode(err, codeMethodNotFound) {
			return err
		}
		optionID = cmp.Or(optionID, "mode")
	case optionID == legacyModelOption:
		return call(legacyModelOption, setModelParams{SessionID: s.id, ModelID: value})
	case optionID == "":
		return errNotOffered
	}
	return call("session/set_config_option", setOptionParams{SessionID: s.id, ConfigID: optionID, Value: value})
}

// takeState merges the state from a successful response, after it has called first. It runs in the read loop,
// so that responses and updates apply in their order.
func (s *session) takeState(r response, first func(*sessionState)) {
	if r.Error != nil {
		return
	}
	var state sessionState
	_ = json.Unmarshal(r.Result, &state) // A field of an unexpected type stays empty.
	s.mu.Lock()
	defer s.mu.Unlock()
	first(&state)
	s.mergeState(&state)
}

// settingError explains a setting that failed. It quotes the agent only if the value is not plainly wrong.
func (p *peer) settingError(name setting.Name, value string, options []agent.Option, err error) error {
	const maxNamed = 20
	var ids []string
	for _, option := range options[:min(len(options), maxNamed)] {
		ids = append(ids, option.ID)
	}
	switch isListed := slices.ContainsFunc(options, func(o agent.Option) bool { return o.ID == value }); {
	case errors.Is(err, errNotOffered):
		err = fmt.Errorf("%w of %s, so it cannot use %q; send /%[2]s reset, or remove the key %[2]s from the step or the config", err, name, value)
	case isRefusal(err) && len(ids) > 0 && !isListed:
		err = fmt.Errorf("it has no %s %q; choose one of %s", name, value, strings.Join(ids, ", "))
	default:
		return fmt.Errorf("give %s the %s %q: %w; update the program, or choose another %[2]s", p.name(), name, value, err)
	}
	return agent.Mark(err, agent.ErrBadSetting)
}
