package runner

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"errand/internal/config"
	"errand/internal/core/run"
)

// settings is an immutable copy of the parts of the config that can change while runs are active.
type settings struct {
	agents map[string]*Agent
	env    run.Env
	// dirTemplates are the agents' dir settings that have a folder for each conversation.
	dirTemplates []string
	// removed holds when each "agent NAME" and "channel NAME" left the config. For names that were already
	// missing when the runner started, started is used instead.
	removed map[string]time.Time
	started time.Time
}

// next returns new settings that record what the new config removes. The caller fills in the agents.
func (s *settings) next(agents map[string]Agent, env run.Env) *settings {
	next := &settings{agents: map[string]*Agent{}, env: env, removed: map[string]time.Time{}, started: s.started}
	maps.Copy(next.removed, s.removed)
	for name := range s.agents {
		if _, kept := agents[name]; !kept {
			next.removed["agent "+name] = time.Now()
		}
	}
	for name := range s.env.Admins {
		if _, kept := env.Admins[name]; !kept {
			next.removed["channel "+name] = time.Now()
		}
	}
	return next
}

// WakeAll makes every run check again whether its agent is there, and whether its person is still allowed. It does not wait.
func (r *Runner) WakeAll() {
	jobs := r.allJobs()
	go inParallel(len(jobs), func(i int) { jobs[i].wake() })
}

// FollowRights makes the runs check their people after each change of rights, until ctx ends.
func (r *Runner) FollowRights(ctx context.Context) {
	for changed := r.deps.Access.Changed(); ; {
		select {
		case <-changed:
			changed = r.deps.Access.Changed()
			r.WakeAll()
		case <-ctx.Done():
			return
		}
	}
}

// Configure replaces the agents and the run environment. Calls must not overlap. The runner owns the
// adapters: it closes a replaced or removed adapter after its turns have ended.
func (r *Runner) Configure(agents map[string]Agent, env run.Env) {
	env.Generations = map[string]string{"": r.generation}
	next, replaced := r.settings.Load().next(agents, env), maps.Clone(r.settings.Load().agents)
	for name, a := range agents {
		if strings.Contains(a.Config.Dir, config.ConversationPlaceholder) {
			next.dirTemplates = append(next.dirTemplates, a.Config.Dir)
		}
		a.turns, a.log = new(sync.WaitGroup), r.deps.Log.With("agent", name)
		if old := replaced[name]; old != nil && old.Agent == a.Agent {
			a.turns = old.turns
			delete(replaced, name)
		}
		next.agents[name] = &a
		if traits := a.Traits(); !a.Remote && (traits.StartsProcesses || traits.HasKeeper) {
			env.Generations[name] = r.generation
		}
	}
	r.startMu.Lock()
	r.settings.Store(next)
	r.startMu.Unlock()

	r.WakeAll()
	for _, old := range replaced {
		r.closingAgents.Go(func() {
			old.turns.Wait()
			old.Close()
		})
	}
}
