package draft

import (
	"fmt"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
)

// An Agent describes a configured agent that a flow can use.
type Agent struct {
	Name, Kind string
	Effects    []string
	// Problem says why the agent does not work at the moment. It is empty if the agent works.
	Problem string
}

func (a Agent) canWriteFlows() bool { return a.Kind != "echo" }

// chooseAgent returns the named agent. If name is empty, it returns the only working agent that can write a
// flow, or echo if there is no such agent.
func chooseAgent(agents []Agent, name string) (Agent, error) {
	var all, usable []string
	for _, a := range agents {
		all = append(all, a.Name)
		if a.canWriteFlows() && a.Problem == "" {
			usable = append(usable, a.Name)
		}
	}
	if name == "" {
		if len(usable) > 1 {
			return Agent{}, errs.Refuse(errs.ErrInvalid, "name the agent to ask, one of: %s", strings.Join(usable, ", "))
		}
		name = append(usable, "echo")[0]
	}
	if at := slices.Index(all, name); at >= 0 {
		return agents[at], nil
	}
	return Agent{}, errs.Refuse(errs.ErrInvalid, "there is no enabled agent %q; %s", name, yamlfile.Suggest(name, all))
}

// describeProblems returns one sentence for each agent that does not work.
func describeProblems(agents []Agent) (text string) {
	for _, a := range agents {
		if a.Problem != "" {
			text = joinSentences(text, fmt.Sprintf("The agent %s does not work: %s.", a.Name, strings.TrimRight(a.Problem, ". \n")))
		}
	}
	return text
}
