package app

import (
	"fmt"
	"slices"

	"errand/internal/agent"
	"errand/internal/engine/flowrepo"
)

// configWarnings lists the settings that are valid, but are probably mistakes.
func configWarnings(current *snapshot, flows *flowrepo.Repo) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	needFlow := func(kind, name, flow string) {
		if flow == "" {
			return
		}
		if _, err := flows.Find(flow); err != nil {
			warn("%s %s: %v", kind, name, err)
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
	}
	for name, entry := range current.config.Channels {
		if len(entry.Allow)+len(entry.Admins) == 0 {
			warn("channel %s has nobody under allow or admins; write to the bot, and add the id that it answers with", name)
		}
		needFlow("channel", name, entry.Flow)
		for _, offer := range entry.Offers {
			if _, isAgent := current.agents[offer]; !isAgent {
				if _, err := flows.Find(offer); err != nil {
					warn("channel %s offers %q, which is neither an enabled agent nor a published flow", name, offer)
				}
			}
		}
	}
	for name, entry := range current.config.Schedules {
		needFlow("schedule", name, entry.Flow)
	}
	slices.Sort(warnings)
	return warnings
}
