package config

import (
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"

	"errand/internal/config/yamlfile"
)

// echo is the name and the kind of the agent that every configuration has.
const echo = "echo"

// MaxNameLength is the most characters in the name of an agent or a channel.
const MaxNameLength = 64

func (d *decoder) defaultAgent() Agent {
	return Agent{
		Dir: d.workspace, Effects: []string{"read"}, MaxTurns: 8, Timeout: 30 * time.Minute,
		PermissionTimeout: 15 * time.Minute, Enabled: true, OnInterrupt: "recover",
	}
}

func (d *decoder) echoAgent() *Agent {
	a := d.defaultAgent()
	a.Kind = echo
	if newSettings := d.kinds.Agents[echo]; newSettings != nil {
		a.Settings = newSettings()
	}
	return &a
}

func (d *decoder) agent(p place, a *Agent) {
	*a = d.defaultAgent()
	p.name = fmt.Sprintf("agent %q", p.name)
	if n := p.value.Get("enabled"); n != nil {
		d.field(place{"enabled", n, n}, field{value: reflect.ValueOf(&a.Enabled).Elem()})
	}
	if !a.Enabled {
		// What is excused here is still a fault where an alias reuses it.
		failed := d.failed
		d.disabled, d.failed = true, map[*yamlfile.Node]bool{}
		defer func() { d.disabled, d.failed = false, failed }()
	}
	var known bool
	if p.value, known = d.withPreset(p.value); !known {
		return
	}
	a.Settings = d.entry(p, a, &a.Kind, d.kinds.Agents)
	d.agentDir(a)
	for i := range a.Effects {
		d.oneOf("effect", &a.Effects[i], "read", "write", "command", "network")
	}
	for _, patterns := range [][]string{a.ToolRules.Allow, a.ToolRules.Ask, a.ToolRules.Deny} {
		for i := range patterns {
			d.checkName("tool_rules", &patterns[i])
		}
	}
	for i := range a.AgentCommands {
		name := &a.AgentCommands[i]
		*name = strings.TrimPrefix(*name, "/")
		if *name == "" || strings.ContainsFunc(*name, notInCommandName) {
			d.reject(name, "agent_commands takes names with no arguments or wildcards, as in [compact, review]")
		}
	}
	d.oneOf("on_interrupt", &a.OnInterrupt, "recover", "stop")
	if a.MaxTurns < 1 {
		d.reject(&a.MaxTurns, "max_turns must be at least 1")
	}
	if a.PermissionTimeout <= 0 {
		d.reject(&a.PermissionTimeout, "permission_timeout must be longer than zero")
	}
	if a.Timeout <= 0 {
		d.reject(&a.Timeout, "timeout must be longer than zero")
	}
}

// notInCommandName reports whether r cannot be part of a slash command's name, such as "git:commit" or "team/deploy".
func notInCommandName(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_.:/$", r)
}

func (d *decoder) agentDir(a *Agent) {
	parts := strings.Split(a.Dir, "{{")
	for i := 1; i < len(parts); i++ {
		name, after, closed := strings.Cut(parts[i], "}}")
		if !closed || strings.TrimSpace(name) != "conversation" {
			d.reject(&a.Dir, "the only {{ … }} that dir can hold is %s", ConversationPlaceholder)
			return
		}
		parts[i] = after
	}
	if a.Dir = strings.Join(parts, ConversationPlaceholder); a.Dir == "" {
		a.Dir = d.workspace
	}
	d.path("dir", &a.Dir)
}

// checkNames keeps a section's names fit for paths, URLs and chat commands.
func (d *decoder) checkNames(section string) {
	names := d.root.Get(section)
	if names == nil {
		return
	}
	for _, e := range names.Entries {
		if !ValidName(e.Key.Text) {
			d.fault(e.Key, "a name under %s must be 1 to %d letters, digits, - and _", section, MaxNameLength)
		}
	}
}

// ValidName reports whether an agent, a channel or a schedule may have a name.
func ValidName(name string) bool {
	length := 0
	for _, r := range name {
		if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && r != '-' && r != '_' {
			return false
		}
		length++
	}
	return length >= 1 && length <= MaxNameLength
}
