package app

import (
	"fmt"
	"slices"

	"errand/internal/agent"
	"errand/internal/agent/preset"
	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/engine/flowrepo"
)

// configWarnings lists the settings that are valid, but are probably mistakes.
func configWarnings(current *snapshot, flows *flowrepo.Repo, people []domain.Person) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	needFlow := func(kind, name, flow string) {
		if flow == "" {
			return
		}
		if _, err := flows.Find(flow); err != nil {
			warn("%s %s: %v", kind, name, err)
		}
	}
	needOffers := func(who string, offers []string) {
		for _, offer := range offers {
			if _, isAgent := current.agents[offer]; !isAgent && current.config.Projects[offer] == nil {
				if _, err := flows.Find(offer); err != nil {
					warn("%s offers %q, which is not an enabled agent, a published flow or a project", who, offer)
				}
			}
		}
	}
	needOffers("errand.yaml", current.config.Offers)
	hasPeople := map[string]bool{}
	for _, p := range people {
		for _, id := range p.IDs {
			name := identity.ParsePerson(id).Channel
			if hasPeople[name] = true; current.config.Channels[name] == nil {
				warn("person %s has the id %s, but errand.yaml has no channel %q", p.Name, id, name)
			}
		}
	}
	for name, a := range current.config.Agents {
		if len(a.Commands.Allow) > 0 && !slices.Contains(a.Effects, string(agent.Command)) {
			warn("agent %s: commands.allow grants nothing until command is among its effects", name)
		}
	}
	for name, a := range current.agents {
		if len(a.Config.Tools) > 0 && !a.Traits().TakesTools {
			warn("agent %s gets none of its tools, since only an ACP agent can be handed them", name)
		}
		if a.Config.Price == nil && a.Config.Kind != "echo" && !preset.ReportsCost(a.Config.Preset) && isUnderUSDBudget(name, current.config, people) {
			warn("agent %s has no price and is not known to report its cost, so a budget in USD may not count its turns; set its price, or use a budget in tokens", name)
		}
	}
	for name, entry := range current.config.Channels {
		_, isForge := entry.Settings.(config.ForgeSettings)
		if isEmpty := len(entry.Allow)+len(entry.Admins) == 0 && !hasPeople[name]; isEmpty && isForge {
			warn("channel %s has nobody under allow or admins; add your login on the forge", name)
		} else if isEmpty {
			warn("channel %s has nobody under allow or admins; write to the bot, and then approve your pairing request or add your id", name)
		}
		if isForge && entry.Project != "" && current.config.Projects[entry.Project].Forge != name {
			warn("channel %s works on project %s, which lacks forge: %[1]s, so /pr fails and pull requests are not checked out", name, entry.Project)
		}
		needFlow("channel", name, entry.Flow)
		needOffers("channel "+name, entry.Offers)
	}
	for name, entry := range current.config.Schedules {
		needFlow("schedule", name, entry.Flow)
	}
	for name, entry := range current.config.Triggers {
		needFlow("trigger", name, entry.Flow)
		if entry.As != "" && !slices.ContainsFunc(people, func(p domain.Person) bool { return p.Name == entry.As }) {
			warn("trigger %s acts as %q, who is not among the people", name, entry.As)
		}
	}
	slices.Sort(warnings)
	return warnings
}

// isUnderUSDBudget reports whether a budget in USD is meant to count an agent's turns.
func isUnderUSDBudget(agentName string, c *config.Config, people []domain.Person) bool {
	for _, rules := range c.Channels {
		if rules.Budget.InUSD() && (rules.Agent == agentName || slices.Contains(rules.Offers, agentName)) {
			return true
		}
	}
	return c.Agents[agentName].Budget.InUSD() || slices.ContainsFunc(people, func(p domain.Person) bool { return p.Budget.InUSD() })
}
