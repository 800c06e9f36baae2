package draft

import (
	"fmt"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
	"errand/internal/core/run"
)

// An Agent is one that a flow could use.
type Agent struct {
	Name, Kind string
	Effects    []string
	// Problem is why it would not work now, or empty.
	Problem string
}

func (a Agent) writes() bool { return a.Kind != "echo" }

// choose returns the agent of a name or, for none, the only one that could write a flow, or else echo.
func choose(agents []Agent, name string) (Agent, error) {
	var all, able []string
	for _, a := range agents {
		if all = append(all, a.Name); a.writes() && a.Problem == "" {
			able = append(able, a.Name)
		}
	}
	if name == "" {
		if len(able) > 1 {
			return Agent{}, run.Refuse(run.ErrInvalid, "name the agent to ask, one of: %s", strings.Join(able, ", "))
		}
		name = append(able, "echo")[0]
	}
	if at := slices.Index(all, name); at >= 0 {
		return agents[at], nil
	}
	return Agent{}, run.Refuse(run.ErrInvalid, "there is no enabled agent %q; %s", name, yamlfile.Suggest(name, all))
}

// broken says which agents do not work, and why.
func broken(agents []Agent) (said string) {
	for _, a := range agents {
		if a.Problem != "" {
			said = sentences(said, fmt.Sprintf("The agent %s does not work: %s.", a.Name, strings.TrimRight(a.Problem, ". \n")))
		}
	}
	return said
}
