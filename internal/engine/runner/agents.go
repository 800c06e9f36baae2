package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/run"
)

// An Agent is an adapter with its entry in the config.
type Agent struct {
	agent.Agent
	Config *config.Agent
	// Elsewhere means that only other nodes may run it.
	Elsewhere bool

	// turns counts those under way. It grows only under the runner's gate.
	turns *sync.WaitGroup
}

func (a *Agent) repeatable() bool { return *cmp.Or(a.Config.Repeatable, new(a.Traits().Repeatable)) }

// A setup is the part of the config that can change while runs go on.
type setup struct {
	agents map[string]*Agent
	around run.Surroundings
}

// Configure replaces the agents and the surroundings, one call at a time. The runner owns the
// adapters: one that its name no longer has is closed when its turns have ended.
func (r *Runner) Configure(agents map[string]Agent, around run.Surroundings) {
	next, replaced := &setup{map[string]*Agent{}, around}, maps.Clone(r.setup.Load().agents)
	for name, a := range agents {
		a.turns = new(sync.WaitGroup)
		if old := replaced[name]; old != nil && old.Agent == a.Agent {
			a.turns = old.turns
			delete(replaced, name)
		}
		next.agents[name] = &a
	}
	r.gate.Lock()
	r.setup.Store(next)
	r.gate.Unlock()
	if r.parts.Peers != nil {
		go r.wakeWanting() // an agent that runs wait for may now be here
	}
	for _, old := range replaced {
		r.closing.Go(func() {
			old.turns.Wait()
			old.Close()
		})
	}
}

func (r *Runner) agent(name string) (*Agent, error) {
	agents := r.setup.Load().agents
	if a := agents[name]; a != nil {
		return a, nil
	}
	return nil, run.Refuse(run.ErrInvalid, "there is no enabled agent %q; %s", name, yamlfile.Suggest(name, slices.Collect(maps.Keys(agents))))
}

// chooseAgent checks a name. For none it returns the only agent besides echo, or echo if there is none.
func (r *Runner) chooseAgent(name string) (string, error) {
	if name == "" {
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(r.setup.Load().agents)), func(name string) bool { return name == "echo" })
		if len(others) > 1 {
			return "", run.Refuse(run.ErrInvalid, "name the agent to ask, one of: %s", strings.Join(others, ", "))
		}
		name = append(others, "echo")[0]
	}
	_, err := r.agent(name)
	return name, err
}

// employ returns an agent that stays open until its turns.Done is called.
func (r *Runner) employ(name string) (*Agent, error) {
	r.gate.RLock()
	defer r.gate.RUnlock()
	a, err := r.agent(name)
	if err == nil {
		a.turns.Add(1)
	}
	return a, err
}

// Load returns how many of an agent's turns are under way, and how many wait for a slot.
func (r *Runner) Load(name string) (busy, waiting int) {
	r.slots.mu.Lock()
	defer r.slots.mu.Unlock()
	if p := r.slots.pools[name]; p != nil {
		return p.busy, p.waiting.Len()
	}
	return 0, 0
}
