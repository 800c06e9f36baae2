package run

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/core/flow"
	"errand/internal/core/message"
	"errand/internal/text/markdown"
)

// Limits on the files of a flow's run.
const (
	MaxFiles = 1000
	// MaxStepFiles is how many files one step may keep or attach.
	MaxStepFiles = 20
)

// A File is a stored file of a flow's run. It came with the run, or a step has kept it.
type File struct {
	message.File
	// Step is the path of the step that kept it, or empty.
	Step string `json:"step,omitempty"`
	// Sent means that a send step has attached it.
	Sent bool `json:"sent,omitempty"`
}

// IsResult reports whether a step has kept or sent the file.
func (f File) IsResult() bool { return f.Step != "" || f.Sent }

// storedName returns the last three elements of a stored file's path, which are the same on every node.
func storedName(path string) string {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	return filepath.Join(parts[max(0, len(parts)-3):]...)
}

// addFiles adds the files of a finished step to the run.
func (s *State) addFiles(n *node, files []message.File) error {
	if len(files) == 0 {
		return nil
	}
	all := slices.Clip(s.Run.Metadata.Files) // An earlier Change may still refer to the old list.
	if len(all)+len(files) > MaxFiles {
		return fmt.Errorf("the run has more than its limit of %d files; keep fewer, or pack them into one", MaxFiles)
	}
	step := n.Path
	if n.Kind == receiveKind {
		step = ""
	}
	for _, file := range files {
		all = append(all, File{File: file, Step: step})
	}
	s.Run.Metadata.Files, s.runChanged = all, true
	return nil
}

// fileValues returns the files of a step, or else those that came with the run, as expressions see them.
func (s *State) fileValues(step string) []any {
	values := []any{}
	for _, file := range s.Run.Metadata.Files {
		if file.Step != step {
			continue
		}
		path := file.Path
		if s.Env.FilesDir != "" {
			path = filepath.Join(s.Env.FilesDir, storedName(path))
		}
		values = append(values, map[string]any{"name": file.Name, "media_type": file.MediaType, "size": int(file.Size), "path": path})
	}
	return values
}

// attached evaluates an attach key, and returns indexes into the run's files. A value may come from the input or
// from an agent, so it counts only if it names one of those files.
func (v scope) attached(value *flow.Value) (indexes []int, err error) {
	if value == nil {
		return nil, nil
	}
	data, err := value.Eval(v)
	for pending := []any{data}; err == nil && len(pending) > 0; {
		item := pending[0]
		if pending = pending[1:]; item == nil {
			continue
		}
		if list, isList := item.([]any); isList {
			pending = slices.Concat(list, pending)
			continue
		}
		fields, _ := item.(map[string]any)
		name := storedName(flow.Text(fields["path"]))
		switch i := slices.IndexFunc(v.state.Run.Metadata.Files, func(f File) bool { return storedName(f.Path) == name }); {
		case i < 0:
			err = fmt.Errorf("attach got %s, which is not one of this run's files; give files, or steps.ID.files of a step that has keep", excerpt(item))
		case slices.Contains(indexes, i):
		case len(indexes) == MaxStepFiles:
			err = fmt.Errorf("attach has more than the limit of %d files", MaxStepFiles)
		default:
			indexes = append(indexes, i)
		}
	}
	return indexes, err
}

// setFiles gives a task the patterns of the files to keep, and the files that it may read: those that its step
// attaches, and those whose paths it is told.
func (e *evaluator) setFiles(task *Task) {
	def := e.from.def
	for _, pattern := range def.Keep {
		task.Keep = append(task.Keep, e.evalText(pattern))
	}
	attached, err := e.attached(def.Attach)
	e.err = cmp.Or(e.err, err)
	var texts []string
	if command := task.Command; command != nil {
		texts = slices.Concat(command.Argv, slices.Collect(maps.Values(command.Env)), []string{command.Stdin})
	} else {
		texts = []string{task.Turn.Prompt}
	}
	files := e.state.Run.Metadata.Files
	for i, file := range files {
		name := storedName(file.Path)
		if !slices.Contains(attached, i) && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, name) }) {
			attached = append(attached, i)
		}
	}
	for _, i := range attached {
		if !slices.Contains(task.Files, files[i].File) {
			task.Files = append(task.Files, files[i].File)
		}
	}
}

// sendFiles sends the run's files with these indexes to a chat, unless to is nil, and returns their names.
func (s *State) sendFiles(to *Destination, indexes []int) (names []string) {
	if len(indexes) == 0 {
		return nil
	}
	files := slices.Clone(s.Run.Metadata.Files)
	for _, i := range indexes {
		files[i].Sent, names = true, append(names, files[i].Name)
	}
	s.Run.Metadata.Files, s.runChanged = files, true
	if to == s.Run.Origin.ReplyTo && s.Run.Metadata.Reply != "" { // A file cannot close a live message.
		s.post(to, "📎 "+markdown.InlineCode(strings.Join(names, ", ")), Extras{})
	}
	for _, i := range indexes {
		s.post(to, files[i].Name, Extras{File: new(files[i].File)})
	}
	return names
}
