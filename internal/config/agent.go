package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"errand/internal/config/yamlfile"
)

// echoName is both the name and the kind of the built-in agent that every config has.
const echoName = "echo"

func (d *decoder) defaultAgent() Agent {
	return Agent{
		Dir: d.workspace, Effects: []string{"read"}, MaxTurns: 8, Timeout: 30 * time.Minute,
		PermissionTimeout: 15 * time.Minute, Enabled: true, OnInterrupt: "recover",
	}
}

func (d *decoder) decodeAgent(p property, a *Agent) {
	*a = d.defaultAgent()
	p.name = fmt.Sprintf("agent %q", p.name)
	if n := p.value.Get("enabled"); n != nil {
		d.decodeField(property{"enabled", n, n}, structField{value: reflect.ValueOf(&a.Enabled).Elem()})
	}
	if !a.Enabled {
		// Use a separate set of failed nodes. A value that a disabled agent may leave unset is still a fault if an
		// enabled agent reuses it through an alias.
		failed := d.failed
		d.disabled, d.failed = true, map[*yamlfile.Node]bool{}
		defer func() { d.disabled, d.failed = false, failed }()
	}
	var known bool
	if p.value, known = d.applyPreset(p.value); !known {
		return
	}
	a.Settings = d.decodeByKind(p, a, &a.Kind, d.kinds.Agents)
	d.resolveAgentDir(a)
	for i := range a.Effects {
		d.checkChoice("effect", &a.Effects[i], "read", "write", "command", "network")
	}
	for i := range a.AgentCommands {
		name := &a.AgentCommands[i]
		*name = strings.TrimPrefix(*name, "/")
		if *name == "" || strings.ContainsFunc(*name, notInCommandName) {
			d.failField(name, "agent_commands takes names with no arguments or wildcards, as in [compact, review]")
		}
	}
	d.require(a.MaxTurns >= 1, &a.MaxTurns, "max_turns must be at least 1")
	d.require(a.PermissionTimeout > 0, &a.PermissionTimeout, "permission_timeout must be longer than zero")
	d.require(a.Timeout > 0, &a.Timeout, "timeout must be longer than zero")
}

// notInCommandName reports whether r cannot be part of a slash command's name, such as "git:commit" or "team/deploy".
func notInCommandName(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_.:/$", r)
}

// resolveAgentDir normalizes the placeholders in the agent's dir, and makes the path absolute.
func (d *decoder) resolveAgentDir(a *Agent) {
	a.HasDir = d.fieldNodes[&a.Dir] != nil
	parts := strings.Split(a.Dir, "{{")
	for i := 1; i < len(parts); i++ {
		name, after, closed := strings.Cut(parts[i], "}}")
		if !closed || strings.TrimSpace(name) != "conversation" {
			d.failField(&a.Dir, "the only {{ … }} that dir can hold is %s", ConversationPlaceholder)
			return
		}
		parts[i] = after
	}
	if a.Dir = strings.Join(parts, ConversationPlaceholder); a.Dir == "" {
		a.Dir = d.workspace
	}
	d.resolvePath("dir", &a.Dir)
}

// resolveAgents adds the built-in echo agent, and returns the possible default agents of channels and schedules.
func (d *decoder) resolveAgents(c *Config) (candidates []string) {
	for name, a := range c.Agents {
		if a.Enabled {
			candidates = append(candidates, name)
		}
	}
	if len(c.Agents) == 0 {
		candidates = []string{echoName}
	}
	slices.Sort(candidates)
	if c.Agents[echoName] == nil {
		echo := d.defaultAgent()
		echo.Kind = echoName
		if newSettings := d.kinds.Agents[echoName]; newSettings != nil {
			echo.Settings = newSettings()
		}
		c.Agents[echoName] = &echo
	}
	return candidates
}

// resolveAgentName checks the agent that a channel or a schedule names. If it names none and there is exactly one
// candidate, resolveAgentName sets name to that candidate.
func (d *decoder) resolveAgentName(p property, section string, name *string, agents map[string]*Agent, candidates []string) {
	n := p.value.Get("agent")
	switch absent := n.IsNull(); {
	case absent && len(candidates) == 1:
		*name = candidates[0]
	case absent && len(candidates) == 0:
		d.addFault(p.key, "%s %q has no agent, since those in the file are disabled; enable one, or say agent: echo", section, p.name)
	case absent:
		d.addFault(p.key, `%s %q needs the key "agent"; choose from %s`, section, p.name, strings.Join(candidates, ", "))
	case agents[*name] == nil:
		if agents[echoName].Enabled && !slices.Contains(candidates, echoName) {
			candidates = append(slices.Clone(candidates), echoName)
		}
		d.failValue(n, "unknown agent %q; %s", n.Text, yamlfile.Suggest(*name, candidates))
	case !agents[*name].Enabled:
		d.failValue(n, "agent %q is disabled; enable it or choose another", n.Text)
	}
}
