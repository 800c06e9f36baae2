// Package trigger turns outside events into runs. An event comes from a forge, or is a signed POST.
package trigger

import (
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// Deps are the dependencies of a Service.
type Deps struct {
	Inbox    store.Inbox
	Runner   *runner.Runner
	Flows    *flowrepo.Repo
	Access   *access.Directory
	Redactor *redact.Redactor
	Log      *slog.Logger
	// PublicWriters returns the Sender and the Authors of a payload, if it is the hook of a public repository.
	PublicWriters func(event string, payload []byte) (sender string, authors []string)
}

// A Service has the triggers of the config. It is safe for concurrent use after the first Configure.
type Service struct {
	deps     Deps
	settings atomic.Pointer[settings]
}

type settings struct {
	triggers map[string]*trigger
	env      run.Env
	sources  map[string]channel.EventSource
}

// A trigger is an entry of the config, with its expressions compiled. Those that it lacks are nil.
type trigger struct {
	*config.Trigger
	name                               string
	condition, prompt, input, to, base *flow.Value
}

// New returns a Service that must be configured before use.
func New(deps Deps) *Service { return &Service{deps: deps} }

// Configure applies a config that has passed Check. sources holds the channels that have events, by name.
func (s *Service) Configure(c *config.Config, env run.Env, sources map[string]channel.EventSource) {
	next := &settings{triggers: map[string]*trigger{}, env: env, sources: sources}
	for name, entry := range c.Triggers {
		next.triggers[name] = compile(entry, func(string, string) {})
		next.triggers[name].name = name
	}
	s.settings.Store(next)
}

// Check reports each key of a trigger whose expressions are invalid.
func Check(entry *config.Trigger, report func(key, problem string)) { compile(entry, report) }

func compile(entry *config.Trigger, report func(key, problem string)) *trigger {
	t, names := &trigger{Trigger: entry}, variables(nil, "")
	input, _ := flow.Decode([]byte(entry.Input)) // The config has encoded it.
	var err error
	for key, template := range map[string]struct {
		data any
		into **flow.Value
	}{"prompt": {entry.Prompt, &t.prompt}, "input": {input, &t.input}, "to": {entry.To, &t.to}, "base": {entry.Base, &t.base}} {
		if *template.into, err = names.Template(template.data); err != nil {
			report(key, err.Error())
		}
	}
	if entry.If != "" {
		if t.condition, err = names.Condition(entry.If); err != nil {
			report("if", err.Error())
		}
	}
	return t
}

// variables returns what a trigger's expressions can read. chat is the address of the issue that the event is about.
func variables(event any, chat string) flow.Variables {
	return flow.Variables{"event": event, "chat": chat}
}

// Names lists the triggers in order.
func (s *Service) Names() []string { return slices.Sorted(maps.Keys(s.settings.Load().triggers)) }

// Get returns a trigger's entry in the config.
func (s *Service) Get(name string) (*config.Trigger, error) {
	t, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return t.Trigger, nil
}

func (s *Service) find(name string) (*trigger, error) {
	if t := s.settings.Load().triggers[name]; t != nil {
		return t, nil
	}
	if len(s.Names()) == 0 {
		return nil, errs.Refuse(errs.ErrNotFound, "errand.yaml has no triggers")
	}
	return nil, errs.Refuse(errs.ErrNotFound, "there is no trigger %q; %s", name, yamlfile.Suggest(name, s.Names()))
}
