// Package settings edits errand.yaml entry by entry. It keeps the file's comments, and writes secrets to .env.
package settings

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
)

// An Editor changes the config of a running server.
type Editor struct {
	Kinds config.Kinds
	// Current returns the config that is in force.
	Current func() *config.Config
	// Lock keeps reloads away while the files change.
	Lock sync.Locker
	// InitialText returns the text that a new file starts from.
	InitialText func() string
	Presets     func() []client.AgentPreset
	// AgentDir is the folder of a new agent that names none.
	AgentDir string
	// Refusal returns the reason why the config cannot be changed here, or nil.
	Refusal func() error
	// Prepare is called with a valid config before it is written, and may refuse it. Apply is called afterwards.
	Prepare func(*config.Config) error
	Apply   func() error
	// PrepareDotEnv is called with the path of .env before it gets a secret, and may refuse that.
	PrepareDotEnv func(path string) error
	// Probe tries one entry of a config that is not in force.
	Probe func(ctx context.Context, c *config.Config, section, name string) client.Checkup
}

// A source is the config's text and .env as they are now.
type source struct {
	file, dotEnv textFile
	root         *yamlfile.Node
	revision     string
}

func (e *Editor) readSource() (s source, err error) {
	current := e.Current()
	path := current.File
	if path == "" {
		path = filepath.Join(current.Workspace, "errand.yaml")
	}
	if s.file, err = readText(path); err != nil {
		return s, err
	}
	if s.dotEnv, err = readText(filepath.Join(current.Workspace, ".env")); err != nil {
		return s, err
	}
	switch {
	case !s.file.exists && current.File != "":
		return s, errs.Refuse(errs.ErrConflict, "%s is gone; put it back, or restart Errand", path)
	case !s.file.exists:
		s.file.text = e.InitialText()
	}
	s.revision = fmt.Sprintf("%.12x", sha256.Sum256([]byte(s.file.text)))
	var faults yamlfile.Faults
	if s.root, faults = yamlfile.Parse(path, []byte(s.file.text)); faults != nil {
		return s, errs.Refuse(errs.ErrConflict, "correct the file in an editor first: %v", faults.Err())
	}
	return s, nil
}

// Read returns the entries as the file has them, without their secrets.
func (e *Editor) Read() (client.Settings, error) {
	e.Lock.Lock()
	defer e.Lock.Unlock()
	s, err := e.readSource()
	if err != nil {
		return client.Settings{}, err
	}
	out := client.Settings{File: s.file.path, Exists: s.file.exists, Revision: s.revision, Presets: e.Presets(), Sections: map[string]client.SettingsSection{}}
	if err := e.Refusal(); err != nil {
		out.ReadOnly = err.Error()
	}
	for name, form := range config.Forms(e.Kinds) {
		section := client.SettingsSection{Form: form, Entries: []client.SettingsEntry{}}
		for _, entry := range s.root.EntriesOf(name) {
			section.Entries = append(section.Entries, client.SettingsEntry{Name: entry.Key.Text, Values: visibleValues(entry.Value, form, e.Current().Secrets)})
		}
		out.Sections[name] = section
	}
	return out, nil
}

// Save adds an entry or changes its keys, and applies the config.
func (e *Editor) Save(section, name string, change client.SettingsChange) error {
	return e.commit(change.Revision, func(s source) (*edit, error) { return e.changeEntry(s, section, name, change.Values) })
}

// Remove removes an entry with the secrets that Save has stored for it, and applies the config.
func (e *Editor) Remove(section, name, revision string) error {
	return e.commit(revision, func(s source) (*edit, error) {
		if s.root.Get(section).Get(name) == nil {
			return nil, errs.Refuse(errs.ErrNotFound, "%s has no %q under %s", s.file.path, name, section)
		}
		ed := newEdit(s, section, name)
		rest := cmp.Or(withValue(s.root.Get(section), nil, name), &yamlfile.Node{Kind: yamlfile.Map}) // An empty section keeps its comments.
		ed.root = withValue(s.root, rest, section)
		if section == "projects" && s.root.TextOf("project") == name { // No form has the default project.
			ed.root = withValue(ed.root, nil, "project")
		}
		return ed, ed.finish(e.Kinds)
	})
}

// Test tries an entry as it would be after Save.
func (e *Editor) Test(ctx context.Context, section, name string, values map[string]client.SettingsValue) (client.Checkup, error) {
	e.Lock.Lock()
	s, err := e.readSource()
	e.Lock.Unlock()
	if err != nil {
		return client.Checkup{}, err
	}
	ed, err := e.changeEntry(s, section, name, values)
	if err == nil {
		err = e.makeAgentDir(ed.config)
	}
	if err != nil {
		return client.Checkup{}, err
	}
	return e.Probe(ctx, ed.config, section, name), nil
}

func (e *Editor) commit(revision string, change func(source) (*edit, error)) error {
	if err := e.Refusal(); err != nil {
		return err
	}
	e.Lock.Lock()
	defer e.Lock.Unlock()
	s, err := e.readSource()
	if err != nil {
		return err
	}
	if s.revision != revision {
		return errs.Refuse(errs.ErrConflict, "%s has changed since it was read; read it again, and make the change anew", s.file.path)
	}
	ed, err := change(s)
	if err != nil {
		return err
	}
	if err := e.Prepare(ed.config); err != nil {
		return err
	}
	if len(ed.variables.changed) > 0 {
		if err := e.PrepareDotEnv(s.dotEnv.path); err != nil {
			return err
		}
	}
	if err := errors.Join(e.makeAgentDir(ed.config), ed.write(e.Current().Data)); errors.Is(err, fs.ErrPermission) {
		return errs.Refuse(errs.ErrConflict, "%v; let Errand's user write there, or use an editor", err)
	} else if err != nil {
		return err
	}
	return e.Apply()
}

// makeAgentDir creates AgentDir, if an agent uses it.
func (e *Editor) makeAgentDir(c *config.Config) error {
	dir := filepath.Join(c.Workspace, e.AgentDir)
	for _, a := range c.Agents {
		if a.Dir == dir {
			return os.MkdirAll(dir, 0o755)
		}
	}
	return nil
}
