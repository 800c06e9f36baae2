package acptest

import (
	"slices"
)

// offered returns the values of a config option. The small model has no levels of effort.
func (s *session) offered(option string) []string {
	switch {
	case option == "model":
		return []string{"big", "small"}
	case option == "thinking" && s.Options["model"] != "small":
		return []string{"low", "high"}
	}
	return nil
}

// state returns the result of a request that opens the session or changes an option.
func (s *session) state() object {
	if !hasOption(Controls) {
		return object{}
	}
	var options []object
	for id, category := range map[string]string{"model": "model", "thinking": "thought_level"} {
		var values []object
		for _, value := range s.offered(id) {
			values = append(values, object{"value": value, "name": "The " + value + " one"})
		}
		if values != nil {
			options = append(options, object{
				"id": id, "name": id, "category": category, "type": "select", "currentValue": s.Options[id],
				"options": []object{{"group": "all", "name": "All", "options": values}},
			})
		}
	}
	modes := []object{{"id": "default", "name": "Default"}, {"id": "plan", "name": "Plan"}, {"id": "auto", "name": "Auto"}}
	return object{"configOptions": options, "modes": object{"currentModeId": s.mode, "availableModes": modes}}
}

func (s *server) announceCommands(sessionID string) {
	if hasOption(Controls) {
		s.send(update(sessionID, "available_commands_update", object{"availableCommands": []object{
			{"name": "compact", "description": "Make room", "input": object{"hint": "FOCUS"}},
			{"name": "logout", "description": "Log out"}, {"name": "model", "description": "Pick a model"},
			{"name": "memory show", "description": "A subcommand"},
		}}))
	}
}

func (s *server) setOption(m message) {
	switch session := s.session(m); {
	case !hasOption(Controls):
		s.send(errorResponse(m, -32601, "Method not found"))
	case !slices.Contains(session.offered(m.Params.ConfigID), m.Params.Value):
		s.send(errorResponse(m, -32602, "Invalid value"))
	default:
		session.Options[m.Params.ConfigID] = m.Params.Value
		session.save()
		s.send(resultResponse(m, session.state()))
	}
}

func (t *turn) saySettings() {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[t.sessionID]
	t.say(s.Options["model"] + " " + s.Options["thinking"] + " " + s.mode)
}

// runLater runs a script after the turn has ended. With background, it reports its work as Claude Code does.
func (t *turn) runLater(script string, background bool) {
	report := func(message object) {
		if background {
			t.send(object{"method": "_claude/sdkMessage", "params": object{"sessionId": t.sessionID, "message": message}})
		}
	}
	report(object{"type": "system", "subtype": "background_tasks_changed", "tasks": []object{{"task_id": "1"}}})
	t.after = func() {
		for _, d := range parse(script) {
			t.runDirective(d)
		}
		report(object{"type": "system", "subtype": "background_tasks_changed", "tasks": []object{}})
		report(object{"type": "result"})
	}
}
