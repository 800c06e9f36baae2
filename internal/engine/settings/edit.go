package settings

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
)

// maxValueSize limits one value of a change, in bytes.
const maxValueSize = 64 << 10

// An edit is a change to one entry that is not written yet.
type edit struct {
	before    source
	root      *yamlfile.Node
	variables variables
	// finish sets these.
	text   string
	config *config.Config
}

func newEdit(s source, section, name string) *edit {
	return &edit{before: s, root: s.root, variables: newVariables(s, section, name)}
}

func (e *Editor) changeEntry(s source, section, name string, values map[string]client.SettingsValue) (*edit, error) {
	if !config.ValidName(name) {
		return nil, errs.Refuse(errs.ErrInvalid, "a name must be 1 to %d letters, digits, - and _", config.MaxNameLength)
	}
	ed, form := newEdit(s, section, name), config.Forms(e.Kinds)[section]
	entry := s.root.Get(section).Get(name)
	if entry == nil {
		entry = &yamlfile.Node{Kind: yamlfile.Map, Multiline: true}
		if section == "agents" && e.needsDir(values) {
			values["dir"] = client.SettingsValue{Text: e.AgentDir}
		}
	}
	for _, key := range inFormOrder(values, form) {
		value, path := values[key], strings.SplitN(key, ".", 2)
		switch {
		case len(joinTexts(value)) > maxValueSize:
			return nil, errs.Refuse(errs.ErrTooLarge, "%.100s is larger than the limit of %d KiB", key, maxValueSize>>10)
		case value.Secret && value.Text == "": // This is how Read shows a secret, so it stays.
			continue
		case keepsMap(entry.Get(key), value):
			continue
		case value.Secret || form.IsSecret(key):
			var err error
			if value, err = ed.variables.hide(key, value); err != nil {
				return nil, err
			}
		default:
			value = replaceEmbedded(key, value, func(secret string) string { return ed.variables.add(key, secret) })
		}
		entry = withValue(entry, toNode(value), path...)
	}
	if entry == nil {
		entry = &yamlfile.Node{Kind: yamlfile.Map}
	}
	ed.root = withValue(s.root, entry, section, name)
	if err := ed.finish(e.Kinds); err != nil {
		return nil, err
	}
	return ed, ed.checkAddresses(section, name, form, values)
}

// keepsMap reports whether old is a map that value must not replace. For example, setting sandbox to "" or "on" must
// not remove the limits under it.
func keepsMap(old *yamlfile.Node, value client.SettingsValue) bool {
	isOn, _ := yamlfile.ParseBool(value.Text)
	return old != nil && old.Kind == yamlfile.Map && (isOn || toNode(value) == nil)
}

// needsDir reports whether a new agent would run a program in the folder that holds the config.
func (e *Editor) needsDir(values map[string]client.SettingsValue) bool {
	var runsProgram bool
	if newSettings := e.Kinds.Agents[values["kind"].Text]; newSettings != nil {
		_, runsProgram = newSettings().(config.ProgramNamer)
	}
	return values["dir"].Text == "" && (runsProgram || values["preset"].Text != "")
}

// inFormOrder returns the keys so that a new entry reads well: its kind, that kind's keys, and then the rest.
func inFormOrder(values map[string]client.SettingsValue, form config.Form) []string {
	fields := slices.Concat([]config.Field{{Key: "preset"}, {Key: "kind"}}, form.Kinds[values["kind"].Text], form.Fields)
	rank := func(key string) uint { // An unknown key comes last.
		return uint(slices.IndexFunc(fields, func(f config.Field) bool { return key == f.Key || strings.HasPrefix(key, f.Key+".") }))
	}
	keys := slices.Sorted(maps.Keys(values))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return keys
}

// finish produces the new text, and checks it as a config.
func (ed *edit) finish(kinds config.Kinds) (err error) {
	if ed.text, err = yamlfile.Rewrite(ed.before.file.text, ed.root, "name"); err != nil {
		return errs.Refuse(errs.ErrConflict, "make this change in an editor: %v", err)
	}
	ed.config, err = config.Parse(ed.before.file.path, ed.text, ed.variables.changed, kinds)
	if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
		return locate(faults, ed.before.file.path, ed.text)
	}
	return err
}

// write saves the new secrets, then the config, and then removes the secrets that are no longer used. So the files
// are a valid config after each step.
func (ed *edit) write(backupDir string) error {
	file, dotEnv := ed.before.file, ed.before.dotEnv
	if err := dotEnv.setVariables(ed.variables.changed, backupDir); err != nil {
		return err
	}
	if err := file.write(ed.text, 0o644, backupDir); err != nil {
		return err
	}
	return dotEnv.setVariables(ed.variables.unused(ed.text), backupDir)
}
