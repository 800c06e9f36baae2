package runner

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"errand/internal/agent"
)

// listArguments returns a line "name: value" for each of a request's arguments and paths whose value is not among
// shown. The lines of a longer text are indented, so that they cannot pose as another argument.
func listArguments(request agent.Permission, shown []string, mask func(string) string) string {
	var lines []string
	add := func(name, value string) {
		value = strings.TrimSuffix(mask(value), "\n")
		if strings.Contains(value, "\n") {
			lines = append(lines, name+":\n  "+strings.ReplaceAll(value, "\n", "\n  "))
		} else {
			lines = append(lines, name+": "+value)
		}
	}
	var arguments map[string]json.RawMessage
	if json.Unmarshal([]byte(request.Input), &arguments) != nil && request.Input != "" {
		lines = append(lines, request.Input)
	}
	var values []string
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value, isText := string(arguments[name]), arguments[name][0] == '"'
		if isText {
			_ = json.Unmarshal(arguments[name], &value) // it has been parsed once
		}
		if !isShown(request, name, value, isText, shown) {
			add(name, value)
		}
		values = append(values, value)
	}
	for _, path := range request.Paths {
		if !slices.Contains(shown, path) && !slices.Contains(values, path) {
			add("path", path)
		}
	}
	return strings.Join(lines, "\n")
}

// isShown reports whether the rest of a description says what an argument does.
func isShown(request agent.Permission, name, value string, isText bool, shown []string) bool {
	switch {
	case request.Command != "" && name == "command": // it may be a list, or have more quotes
		return isText || value[0] == '['
	case len(request.Edits) > 0 && slices.Contains([]string{"old_string", "new_string", "oldString", "newString", "diff"}, name):
		return true
	case len(request.Edits) > 0 && (name == "replace_all" || name == "replaceAll"):
		return value == "false"
	case request.Plan != "" && name == "planFilePath": // the plan was read from there
		return true
	}
	return isText && len(shown) > 1 && slices.Contains(shown, value)
}
