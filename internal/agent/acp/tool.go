package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"errand/internal/agent"
)

// A toolState collects the details of a tool call, which agents send in several updates.
type toolState struct {
	title, kind    string
	input, command string
	result, plan   string
	edits          []agent.Edit
	paths          map[string]bool
	ended          bool
}

// merge applies an update. New values replace old values, but paths are only ever added.
func (t *toolState) merge(change *toolCall) {
	t.title, t.kind = cmp.Or(change.Title, t.title), cmp.Or(change.Kind, t.kind)
	for _, location := range change.Locations {
		t.addPath(location.Path)
	}

	var input map[string]any // Each tool has its own input format.
	if err := json.Unmarshal(change.RawInput, &input); len(input) > 0 || err != nil && len(change.RawInput) > 0 {
		t.input = string(change.RawInput)
		t.command = cmp.Or(commandLine(input["command"]), commandLine(input["cmd"]), t.command)
		t.plan, _ = input["plan"].(string)
		t.findPaths("", input)
	}

	var parts []toolContent
	_ = json.Unmarshal(change.Content, &parts)
	var texts []string
	var edits []agent.Edit
	for _, part := range parts {
		t.addPath(part.Path)
		if part.Path != "" && part.NewText != nil {
			old := *cmp.Or(part.OldText, new(""))
			edits = append(edits, agent.Edit{Path: part.Path, Old: old, New: *part.NewText, Created: old == ""})
		}
		if part.Content.Text != "" {
			texts = append(texts, part.Content.Text)
		}
	}
	if edits != nil {
		t.edits = edits
	}
	t.result = cmp.Or(strings.Join(texts, "\n"), rawText(change.RawOutput), t.result)
}

// planText returns the plan of a call that leaves the mode for planning. Any other tool may have an argument with
// the same name.
func (t *toolState) planText() string {
	if t.kind != "switch_mode" {
		return ""
	}
	return t.plan
}

func (t *toolState) addPath(path string) {
	if path == "" {
		return
	}
	if t.paths == nil {
		t.paths = map[string]bool{}
	}
	t.paths[path] = true
}

func (t *toolState) pathList() []string { return slices.Sorted(maps.Keys(t.paths)) }

// findPaths collects the file paths in a tool's input. It recognises them by their keys.
func (t *toolState) findPaths(key string, value any) {
	switch value := value.(type) {
	case string:
		if isPathKey(key) {
			t.addPath(value)
		}
	case []any:
		for _, item := range value {
			t.findPaths(key, item)
		}
	case map[string]any:
		for name, item := range value {
			if key == "changes" { // A patch, keyed by file.
				t.addPath(name)
			}
			t.findPaths(name, item)
		}
	}
}

func isPathKey(key string) bool {
	key = strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(key, "_", "")), "s")
	switch key {
	case "file", "filename", "dir", "directory", "parentdir", "source", "destination":
		return true
	}
	return strings.HasSuffix(key, "path")
}

// commandLine returns a command as one string. The value may be a string or a list of arguments.
func commandLine(value any) string {
	if line, ok := value.(string); ok {
		return line
	}
	args, _ := value.([]any)
	words := make([]string, len(args))
	for i, arg := range args {
		word, ok := arg.(string)
		if !ok {
			return ""
		}
		words[i] = shellQuote(word)
	}
	return strings.Join(words, " ")
}

func shellQuote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=@%+,"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// rawText returns the contents of a JSON string, "" for null, and the JSON text of any other value.
func rawText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (t *toolState) effect() agent.Effect {
	switch t.kind {
	case "read", "search":
		return agent.Read
	case "edit", "delete", "move":
		return agent.Write
	case "execute":
		return agent.Command
	case "fetch":
		return agent.Network
	}
	return ""
}
