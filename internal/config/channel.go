package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"errand/internal/config/yamlfile"
)

// MaxPlaceholderLength is the most characters in a channel's placeholder.
const MaxPlaceholderLength = 200

func (d *decoder) channel(p place, c *Channel) {
	*c = Channel{SendRate: "platform", OnUnknown: "repeat", Busy: "queue", Pairing: true}
	p.name = fmt.Sprintf("channel %q", p.name)
	c.Settings = d.entry(p, c, &c.Kind, d.kinds.Channels)
	d.oneOf("send_rate", &c.SendRate, "platform", "unlimited")
	d.oneOf("on_unknown", &c.OnUnknown, "repeat", "hold")
	d.oneOf("busy", &c.Busy, "queue", "interrupt", "merge")
	if c.DailyTurns < 0 {
		d.reject(&c.DailyTurns, "daily_turns must not be negative")
	}
	if c.IdleReset < 0 {
		d.reject(&c.IdleReset, "idle_reset must not be negative")
	}
	if utf8.RuneCountInString(c.Placeholder) > MaxPlaceholderLength {
		d.reject(&c.Placeholder, "placeholder is longer than the limit of %d characters", MaxPlaceholderLength)
	}
	if i := slices.Index(c.Admins, "*"); i >= 0 {
		d.reject(&c.Admins[i], `admins are named one by one; "*" is only for allow`)
	}
}

// settleAgents adds the echo agent, and returns those that an entry which names none could mean.
func (d *decoder) settleAgents(c *Config) (candidates []string) {
	for name, a := range c.Agents {
		if a.Enabled {
			candidates = append(candidates, name)
		}
	}
	if len(c.Agents) == 0 {
		candidates = []string{echo}
	}
	slices.Sort(candidates)
	if c.Agents[echo] == nil {
		c.Agents[echo] = d.echoAgent()
	}
	return candidates
}

// settleChannels fills in what a channel takes from the rest of the file.
func (d *decoder) settleChannels(c *Config, candidates []string) {
	section := d.root.Get("channels")
	if section == nil {
		return
	}
	for _, e := range section.Entries {
		channel := c.Channels[e.Key.Text]
		if n := e.Value.Get("placeholder"); n == nil || n.Kind == yamlfile.Null {
			channel.Placeholder = defaultPlaceholder(c.Language)
		}
		switch agent := e.Value.Get("agent"); {
		case d.failed[e.Value] || d.failed[d.root.Get("agents")]:
		case channel.Flow == "":
			d.bind(placeOf(e), "channel", &channel.Agent, c.Agents, candidates)
		case agent != nil && agent.Kind != yamlfile.Null:
			d.fail(agent, "channel %q has both agent and flow; keep one", e.Key.Text)
		}
	}
}

// bind checks the agent of a channel or a schedule, or chooses it if there is only one candidate.
func (d *decoder) bind(p place, what string, name *string, agents map[string]*Agent, candidates []string) {
	n := p.value.Get("agent")
	switch absent := n == nil || n.Kind == yamlfile.Null; {
	case absent && len(candidates) == 1:
		*name = candidates[0]
	case absent && len(candidates) == 0:
		d.fault(p.key, "%s %q has no agent, since those in the file are disabled; enable one, or say agent: echo", what, p.name)
	case absent:
		d.fault(p.key, `%s %q needs the key "agent"; choose from %s`, what, p.name, strings.Join(candidates, ", "))
	case agents[*name] == nil:
		if agents[echo].Enabled && !slices.Contains(candidates, echo) {
			candidates = append(slices.Clone(candidates), echo)
		}
		d.fail(n, "unknown agent %q; %s", n.Text, yamlfile.Suggest(*name, candidates))
	case !agents[*name].Enabled:
		d.fail(n, "agent %q is disabled; enable it or choose another", n.Text)
	}
}

func defaultPlaceholder(language string) string {
	if language == "zh" {
		return "正在处理…"
	}
	return "Working on it…"
}
