// Package flowrepo stores flows. It checks their source, publishes versions, and loads the exact flow that a
// run was started with.
//
// A program is a flow's source together with the exact versions of its sub-flows. Its id is a hash of that
// content, so a program never changes.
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
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/storage/store"
)

// maxCached is the largest number of parsed flows in the cache.
const maxCached = 256

// A Repo holds the stored flows of one data directory. It is safe for concurrent use.
type Repo struct {
	store    store.Flows
	checkEnv func() flow.CheckEnv

	mu    sync.Mutex
	cache map[string]*flow.Flow // by program id
}

// An Entry is a flow that can be run. For a draft, Version and Published are zero.
type Entry struct {
	Flow      *flow.Flow
	Program   string
	Version   int
	Published time.Time
}

// IsCapability reports whether the flow consists of a single agent step.
func (e Entry) IsCapability() bool {
	_, isAgent := e.Flow.Steps[0].Action.(*flow.Agent)
	return isAgent && len(e.Flow.ByID) == 1
}

// OutputSchema returns the schema of the flow's result, or nil if the flow declares none.
func (e Entry) OutputSchema() *flow.Schema {
	if f := e.Flow; f.Outputs == nil && f.Output == nil && e.IsCapability() {
		return f.Steps[0].Action.(*flow.Agent).Schema
	}
	return e.Flow.Outputs
}

// New returns a Repo that checks flows against the agents and channels that checkEnv returns.
func New(s store.Flows, checkEnv func() flow.CheckEnv) *Repo {
	return &Repo{store: s, checkEnv: checkEnv, cache: map[string]*flow.Flow{}}
}

// CheckEnv returns the current agents and channels, against which flows are checked.
func (r *Repo) CheckEnv() flow.CheckEnv { return r.checkEnv() }

// Check parses and validates a flow's source. Faults in the source are returned as yamlfile.Faults.
func (r *Repo) Check(file, source string) (*flow.Flow, error) {
	f, _, err := r.compile(file, source)
	return f, err
}

// Snapshot stores a draft as a program, so that it can be run without being published.
func (r *Repo) Snapshot(file, source string) (Entry, error) {
	f, program, err := r.compile(file, source)
	if err != nil {
		return Entry{}, err
	}
	return Entry{Flow: f, Program: program.ID}, r.store.SaveProgram(program)
}

// Publish stores a draft as the newest version of its flow. If the newest version has the same content,
// Publish returns that version and created is false.
func (r *Repo) Publish(file, source string) (entry Entry, created bool, err error) {
	if entry, err = r.Snapshot(file, source); err != nil {
		return entry, false, err
	}
	version, created, err := r.store.Publish(entry.Flow.Name, entry.Program)
	entry.Version, entry.Published = version.Number, version.Published
	return entry, created, err
}

// Find returns the published flow NAME or NAME@VERSION.
func (r *Repo) Find(ref string) (Entry, error) {
	name, number, err := flow.SplitRef(ref)
	if err != nil {
		return Entry{}, errs.Refuse(errs.ErrInvalid, "%v", err)
	}
	return r.find(name, number)
}

func (r *Repo) find(name string, number int) (Entry, error) {
	version, err := r.store.Version(name, number)
	if err != nil {
		return Entry{}, withHint(err)
	}
	return r.entry(version)
}

// List returns the newest version of each flow whose name sorts after the given name, up to limit.
func (r *Repo) List(after string, limit int) ([]Entry, error) {
	return r.entries(r.store.List(after, limit))
}

func (r *Repo) entries(versions []domain.FlowVersion, err error) ([]Entry, error) {
	entries := make([]Entry, len(versions))
	for i := 0; err == nil && i < len(versions); i++ {
		entries[i], err = r.entry(versions[i])
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// Versions returns up to limit versions of a flow that are older than version number below. If below is 0,
// the list starts at the newest version.
func (r *Repo) Versions(name string, below, limit int) ([]Entry, error) {
	return r.entries(r.store.Versions(name, below, limit))
}

// Source returns the YAML source of a program.
func (r *Repo) Source(id string) (string, error) {
	program, err := r.store.Program(id)
	return program.Source, err
}

// Remove unpublishes a flow. Its runs, and the published flows that use it, keep working.
func (r *Repo) Remove(name string) error { return withHint(r.store.Remove(name)) }

func (r *Repo) entry(version domain.FlowVersion) (Entry, error) {
	f, err := r.Program(version.Program)
	return Entry{Flow: f, Program: version.Program, Version: version.Number, Published: version.Published}, err
}

// compile checks a draft and builds its program, with each sub-flow pinned to the version that it names now.
func (r *Repo) compile(file, source string) (*flow.Flow, domain.Program, error) {
	program := domain.Program{File: filepath.Base(file), Uses: map[string]string{}}
	checkEnv := r.checkEnv()
	checkEnv.Published = func(name string, number int) (*flow.Flow, error) {
		entry, err := r.find(name, number)
		if errors.Is(err, errs.ErrNotFound) {
			return nil, flow.ErrNotPublished
		}
		program.Uses[useKey(name, number)] = entry.Program
		return entry.Flow, err
	}
	f, err := flow.Load(file, []byte(source), checkEnv)
	if err != nil {
		return nil, program, err
	}
	if program.Source, err = yamlfile.DecodeText([]byte(source)); err != nil {
		return nil, program, err
	}
	content, err := json.Marshal([]any{f.Name, program.Source, program.Uses})
	program.ID = fmt.Sprintf("%x", sha256.Sum256(content))
	return f, program, err
}

// Program loads a stored flow by its program id. The flow is not checked against the current config, so a
// later change to the config cannot stop it from loading.
func (r *Repo) Program(id string) (*flow.Flow, error) {
	r.mu.Lock()
	f := r.cache[id]
	r.mu.Unlock()
	if f != nil {
		return f, nil
	}

	program, err := r.store.Program(id)
	if err != nil {
		return nil, err
	}
	f, err = flow.Load(program.File, []byte(program.Source), flow.CheckEnv{
		Stored: true,
		Published: func(name string, number int) (*flow.Flow, error) {
			return r.Program(program.Uses[useKey(name, number)])
		},
	})
	if err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.cache) >= maxCached {
		clear(r.cache)
	}
	r.cache[id] = f
	return f, nil
}

func useKey(name string, number int) string { return fmt.Sprintf("%s@%d", name, number) }

// withHint adds the next step to the error for a flow or version that does not exist.
func withHint(err error) error {
	if errors.Is(err, errs.ErrNotFound) {
		return fmt.Errorf("%w; `errand flow publish FILE` publishes a flow, and `errand flow list` shows those that are published", err)
	}
	return err
}
