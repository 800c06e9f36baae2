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

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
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

func (r *Runner) agent(name string) (*Agent, error) {
	agents := r.settings.Load().agents
	if a := agents[name]; a != nil {
		return a, nil
	}
	return nil, errs.Refuse(errs.ErrInvalid, "there is no enabled agent %q; %s", name, yamlfile.Suggest(name, slices.Collect(maps.Keys(agents))))
}

// chooseAgent returns name. The default is the only agent besides echo, or echo if there is no other.
func (r *Runner) chooseAgent(name string) (string, error) {
	if name == "" {
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(r.settings.Load().agents)), func(name string) bool { return name == "echo" })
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
func (r *Runner) acquireAgent(name string) (*Agent, error) {
	r.startMu.RLock()
	defer r.startMu.RUnlock()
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
