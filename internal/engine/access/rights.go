package access

import (
	"cmp"
	"maps"
	"slices"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/engine/flowrepo"
)

// Rights are a principal's role and choices in one chat, or in the API.
type Rights struct {
	identity.Principal
	// Rules are the channel's. In the API they have only Offers and Project.
	Rules *config.Channel
	// Binding holds the default target. Its ID is empty if no stored binding applies.
	Binding domain.Binding

	agents   map[string]*config.Agent
	projects map[string]*config.Project
	// unrestricted means that every agent and flow is offered.
	unrestricted bool
}

// Target returns the enabled agent with the given name, or else the flow with that name.
func (r Rights) Target(name string) domain.Target {
	if a := r.agents[name]; a != nil && a.Enabled {
		return domain.Target{Agent: name}
	}
	return domain.Target{Flow: name}
}

// defaultTarget returns who answers outside chat: the first agent on offer. That is echo only if there is no other.
func (r Rights) defaultTarget() (target domain.Target) {
	names := r.Rules.Offers
	if r.unrestricted {
		names = slices.Sorted(maps.Keys(r.agents))
	}
	for _, name := range names {
		if candidate := r.Target(name); candidate.Agent != "" && (target.Agent == "" || target.Agent == "echo") {
			target = candidate
		}
	}
	return target
}

// Offers reports whether the principal may pick a target.
func (r Rights) Offers(target domain.Target) bool {
	listed := slices.Contains(r.Rules.Offers, target.Name()) && r.Target(target.Name()) == target
	isDefault := target == r.Binding.Target && target.Name() != ""
	return r.unrestricted || r.Can(identity.StartRuns) && (isDefault || listed)
}

// maxListedFlows is how many published flows Offered lists for the owner.
const maxListedFlows = 500

// Offered lists the targets that the principal may pick, the default first.
func (r Rights) Offered(flows *flowrepo.Repo) (targets []domain.Target, err error) {
	names := r.Rules.Offers
	if r.unrestricted {
		published, err := flows.List("", maxListedFlows)
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(r.agents)), func(name string) bool { return !r.agents[name].Enabled })
		for _, entry := range published {
			names = append(names, entry.Flow.Name)
		}
	}
	if r.Binding.Name() != "" {
		targets = append(targets, r.Binding.Target)
	}
	for _, name := range names {
		isProject := !r.unrestricted && (r.projects[name] != nil || name == config.NoProject)
		if target := r.Target(name); !isProject && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets, nil
}

// OfferedFlows lists the published flows that the principal may run.
func (r Rights) OfferedFlows(flows *flowrepo.Repo) (entries []flowrepo.Entry, err error) {
	targets, err := r.Offered(flows)
	for _, target := range targets {
		if target.Flow == "" {
			continue
		}
		if entry, err := flows.Find(target.Flow); err == nil {
			entries = append(entries, entry)
		} else if !errs.IsRefusal(err) {
			return nil, err
		}
	}
	return entries, err
}

// CheckTarget returns a refusal unless the principal may start a target.
func (r Rights) CheckTarget(target domain.Target) error {
	switch {
	case !r.Can(identity.StartRuns):
		return errs.Refuse(errs.ErrForbidden, "%s is no longer allowed to start runs", r.Principal)
	case !r.Offers(target) && target.Name() == "":
		return errs.Refuse(errs.ErrForbidden, "no agent is on offer to %s; name a flow, or ask an owner to add an agent to offers", r.Principal)
	case !r.Offers(target):
		return errs.Refuse(errs.ErrForbidden, "%s is not on offer to %s", target.Name(), r.Principal)
	}
	return nil
}

// PublishedFlows lists up to limit of the flows on offer whose names sort after the given one.
func (r Rights) PublishedFlows(flows *flowrepo.Repo, after string, limit int) ([]flowrepo.Entry, error) {
	if r.unrestricted {
		return flows.List(after, limit)
	}
	entries, err := r.OfferedFlows(flows)
	entries = slices.DeleteFunc(entries, func(e flowrepo.Entry) bool { return e.Flow.Name <= after })
	slices.SortFunc(entries, func(a, b flowrepo.Entry) int { return cmp.Compare(a.Flow.Name, b.Flow.Name) })
	return entries[:min(len(entries), limit)], err
}
