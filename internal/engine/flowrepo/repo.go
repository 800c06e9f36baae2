// Package flowrepo keeps flows: it checks their text, publishes versions, and loads what a run was
// started with.
package flowrepo

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"errand/internal/config/yamlfile"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// maxCached bounds the parsed flows that are kept for their next run.
const maxCached = 256

// A Repo is the flows of one data directory. It is safe for concurrent use.
type Repo struct {
	store  *store.Store
	around func() flow.Surroundings

	mu     sync.Mutex
	cached map[string]*flow.Flow // by program
}

// An Entry is a flow that can be run. A draft has no Version, and was not Published.
type Entry struct {
	Flow      *flow.Flow
	Program   string
	Version   int
	Published time.Time
}

// IsCapability reports whether the flow is one agent step.
func (e Entry) IsCapability() bool {
	_, isTurn := e.Flow.Steps[0].Action.(*flow.Agent)
	return isTurn && len(e.Flow.ByID) == 1
}

// OutputSchema returns the schema of the flow's result, or nil if nothing says what that is.
func (e Entry) OutputSchema() *flow.Schema {
	if f := e.Flow; f.Outputs == nil && f.Output == nil && e.IsCapability() {
		return f.Steps[0].Action.(*flow.Agent).Schema
	}
	return e.Flow.Outputs
}

// New returns a Library that checks flows against the agents and channels that around returns.
func New(s *store.Store, around func() flow.Surroundings) *Repo {
	return &Repo{store: s, around: around, cached: map[string]*flow.Flow{}}
}

// CheckEnv returns the agents and channels that flows are checked against now.
func (l *Repo) CheckEnv() flow.Surroundings { return l.around() }

// Check returns the flow in a file's text, or its faults as yamlfile.Faults.
func (l *Repo) Check(file, source string) (*flow.Flow, error) {
	f, _, err := l.link(file, source)
	return f, err
}

// Snapshot stores a draft as it is now, with the versions of its sub-flows.
func (l *Repo) Snapshot(file, source string) (Entry, error) {
	f, program, err := l.link(file, source)
	if err != nil {
		return Entry{}, err
	}
	return Entry{Flow: f, Program: program.ID}, l.store.SaveProgram(program)
}

// Publish makes a draft the newest version of its name, and reports false if it already was.
func (l *Repo) Publish(file, source string) (entry Entry, fresh bool, err error) {
	if entry, err = l.Snapshot(file, source); err != nil {
		return entry, false, err
	}
	version, fresh, err := l.store.Publish(entry.Flow.Name, entry.Program)
	entry.Version, entry.Published = version.Number, version.Published
	return entry, fresh, err
}

// Find returns the published flow NAME or NAME@VERSION.
func (l *Repo) Find(ref string) (Entry, error) {
	name, number, err := flow.SplitRef(ref)
	if err != nil {
		return Entry{}, run.Refuse(run.ErrInvalid, "%v", err)
	}
	return l.find(name, number)
}

func (l *Repo) find(name string, number int) (Entry, error) {
	version, err := l.store.Version(name, number)
	if err != nil {
		return Entry{}, err
	}
	return l.entry(version)
}

// List returns the newest version of up to limit flows whose names sort after the given one.
func (l *Repo) List(after string, limit int) ([]Entry, error) {
	return l.entries(l.store.Flows(after, limit))
}

func (l *Repo) entries(versions []store.Version, err error) ([]Entry, error) {
	entries := make([]Entry, len(versions))
	for i := 0; err == nil && i < len(versions); i++ {
		entries[i], err = l.entry(versions[i])
	}
	return entries, err
}

// Versions lists up to limit of a flow's versions below a number, or with 0 from the newest.
func (l *Repo) Versions(name string, below, limit int) ([]Entry, error) {
	return l.entries(l.store.Versions(name, below, limit))
}

// Source returns the text of a program.
func (l *Repo) Source(id string) (string, error) {
	program, err := l.store.Program(id)
	return program.Source, err
}

// Remove withdraws a flow. Runs of it, and flows that were published with it, go on as before.
func (l *Repo) Remove(name string) error { return l.store.RemoveFlow(name) }

func (l *Repo) entry(version store.Version) (Entry, error) {
	f, err := l.Program(version.Program)
	return Entry{Flow: f, Program: version.Program, Version: version.Number, Published: version.Published}, err
}

// link checks a draft, and pins each sub-flow to the program that its name means now.
func (l *Repo) link(file, source string) (*flow.Flow, store.Program, error) {
	program := store.Program{File: filepath.Base(file), Uses: map[string]string{}}
	around := l.around()
	around.Published = func(name string, number int) (*flow.Flow, error) {
		entry, err := l.find(name, number)
		if errors.Is(err, run.ErrNotFound) {
			return nil, flow.ErrNotPublished
		}
		program.Uses[useKey(name, number)] = entry.Program
		return entry.Flow, err
	}
	f, err := flow.Load(file, []byte(source), around)
	if err != nil {
		return nil, program, err
	}
	if program.Source, err = yamlfile.Text([]byte(source)); err != nil {
		return nil, program, err
	}
	identity, err := json.Marshal([]any{f.Name, program.Source, program.Uses})
	program.ID = fmt.Sprintf("%x", sha256.Sum256(identity))
	return f, program, err
}

// Program returns a stored flow. It is not held to today's config, so it always loads.
func (l *Repo) Program(id string) (*flow.Flow, error) {
	l.mu.Lock()
	f := l.cached[id]
	l.mu.Unlock()
	if f != nil {
		return f, nil
	}

	program, err := l.store.Program(id)
	if err != nil {
		return nil, err
	}
	f, err = flow.Load(program.File, []byte(program.Source), flow.Surroundings{
		Published: func(name string, number int) (*flow.Flow, error) {
			return l.Program(program.Uses[useKey(name, number)])
		},
	})
	if err != nil {
		return nil, err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.cached) >= maxCached {
		clear(l.cached)
	}
	l.cached[id] = f
	return f, nil
}

func useKey(name string, number int) string { return fmt.Sprintf("%s@%d", name, number) }
