package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/core/run"
)

// An Agent is an adapter together with its config.
type Agent struct {
	agent.Agent
	Config *config.Agent
	// Remote means that only other nodes may run it.
	Remote bool

	// turns counts the running turns. Add is called only under the runner's startMu.
	turns *sync.WaitGroup
	log   *slog.Logger
}

// Run calls the adapter. A panic in it fails only this turn.
func (a *Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) (err error) {
	defer a.recoverPanic(&err)
	return a.Agent.Run(ctx, turn, host)
}

// Release calls the adapter, and only logs a panic in it.
func (a *Agent) Release(key string) {
	defer a.recoverPanic(new(error))
	a.Agent.Release(key)
}

// Close calls the adapter, and only logs a panic in it.
func (a *Agent) Close() {
	defer a.recoverPanic(new(error))
	a.Agent.Close()
}

func (a *Agent) recoverPanic(err *error) {
	if value := recover(); value != nil {
		a.log.Error("an agent's adapter panicked", "panic", value, "stack", string(debug.Stack()))
		*err = agent.Mark(fmt.Errorf("internal error: %v; Errand's log has the details", value), agent.ErrCutOff)
	}
}

func (a *Agent) repeatable() bool { return *cmp.Or(a.Config.Repeatable, new(a.Traits().Repeatable)) }

// settings is an immutable copy of the parts of the config that can change while runs are active.
type setup struct {
	agents map[string]*Agent
	around run.Env
	// dirTemplates are the agents' dir settings that have a folder for each conversation.
	dirTemplates []string
	// removed holds when each "agent NAME" and "channel NAME" left the config. For names that were already
	// missing when the runner started, started is used instead.
	removed map[string]time.Time
	started time.Time
}

// next returns new settings that record what the new config removes. The caller fills in the agents.
func (s *setup) next(agents map[string]Agent, around run.Env) *setup {
	next := &setup{agents: map[string]*Agent{}, around: around, removed: map[string]time.Time{}, started: s.started}
	maps.Copy(next.removed, s.removed)
	for name := range s.agents {
		if _, kept := agents[name]; !kept {
			next.removed["agent "+name] = time.Now()
		}
	}
	for name := range s.around.Admins {
		if _, kept := around.Admins[name]; !kept {
			next.removed["channel "+name] = time.Now()
		}
	}
	return next
}

// Configure replaces the agents and the run environment. Calls must not overlap. The runner owns the
// adapters: it closes a replaced or removed adapter after its turns have ended.
func (r *Runner) Configure(agents map[string]Agent, around run.Env) {
	next, replaced := r.setup.Load().next(agents, around), maps.Clone(r.setup.Load().agents)
	for name, a := range agents {
		if strings.Contains(a.Config.Dir, config.ConversationPlaceholder) {
			next.dirTemplates = append(next.dirTemplates, a.Config.Dir)
		}
		a.turns, a.log = new(sync.WaitGroup), r.parts.Log.With("agent", name)
		if old := replaced[name]; old != nil && old.Agent == a.Agent {
			a.turns = old.turns
			delete(replaced, name)
		}
		next.agents[name] = &a
	}
	r.gate.Lock()
	r.setup.Store(next)
	r.gate.Unlock()

	// A run may wait for an agent that is now back, or its sender may have been removed.
	r.mu.Lock()
	jobs := slices.Collect(maps.Values(r.jobs))
	r.mu.Unlock()
	go together(len(jobs), func(i int) { jobs[i].wake() })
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
	return nil, errs.Refuse(errs.ErrInvalid, "there is no enabled agent %q; %s", name, yamlfile.Suggest(name, slices.Collect(maps.Keys(agents))))
}

// chooseAgent returns name or, if name is empty, the only agent besides echo. With no other agent it returns
// echo.
func (r *Runner) chooseAgent(name string) (string, error) {
	if name == "" {
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(r.setup.Load().agents)), func(name string) bool { return name == "echo" })
		if len(others) > 1 {
			return "", errs.Refuse(errs.ErrInvalid, "name the agent to ask, one of: %s", strings.Join(others, ", "))
		}
		name = append(others, "echo")[0]
	}
	return name, nil
}

// CheckAgent returns a refusal unless the config has an enabled agent with the given name.
func (r *Runner) CheckAgent(name string) error {
	_, err := r.agent(name)
	return err
}

// acquireAgent returns an agent, and keeps it open until the caller calls turns.Done.
func (r *Runner) employ(name string) (*Agent, error) {
	r.gate.RLock()
	defer r.gate.RUnlock()
	a, err := r.agent(name)
	if err == nil {
		a.turns.Add(1)
	}
	return a, err
}

// AgentLoad returns how many of an agent's turns are running, and how many wait for a slot.
func (r *Runner) AgentLoad(name string) (busy, waiting int) {
	r.slots.mu.Lock()
	defer r.slots.mu.Unlock()
	if p := r.slots.pools[name]; p != nil {
		return p.busy, p.waiting.Len()
	}
	return 0, 0
}
