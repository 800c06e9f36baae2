package config

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"errand/internal/config/yamlfile"
)

// MaxPlaceholderLength is the maximum number of characters in a channel's placeholder.
const MaxPlaceholderLength = 200

func (d *decoder) decodeChannel(p property, c *Channel) {
	*c = Channel{SendRate: "platform", OnUnknown: "repeat", Busy: "queue", Pairing: true}
	p.name = fmt.Sprintf("channel %q", p.name)
	c.Settings = d.decodeByKind(p, c, &c.Kind, d.kinds.Channels)
	d.checkChoice("send_rate", &c.SendRate, "platform", "unlimited")
	d.checkChoice("on_unknown", &c.OnUnknown, "repeat", "hold")
	d.checkChoice("busy", &c.Busy, "queue", "interrupt", "merge")
	if c.DailyTurns < 0 {
		d.failField(&c.DailyTurns, "daily_turns must not be negative")
	}
	if c.IdleReset < 0 {
		d.failField(&c.IdleReset, "idle_reset must not be negative")
	}
	if utf8.RuneCountInString(c.Placeholder) > MaxPlaceholderLength {
		d.failField(&c.Placeholder, "placeholder is longer than the limit of %d characters", MaxPlaceholderLength)
	}
	if i := slices.Index(c.Admins, "*"); i >= 0 {
		d.failField(&c.Admins[i], `admins are named one by one; "*" is only for allow`)
	}
}

// resolveChannels sets each channel's default placeholder and agent, which depend on other parts of the file.
func (d *decoder) resolveChannels(c *Config, candidates []string) {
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
			d.resolveAgentName(propertyOf(e), "channel", &channel.Agent, c.Agents, candidates)
		case agent != nil && agent.Kind != yamlfile.Null:
			d.failValue(agent, "channel %q has both agent and flow; keep one", e.Key.Text)
		}
	}
}

func defaultPlaceholder(language string) string {
	if language == "zh" {
		return "正在处理…"
	}
	return "Working on it…"
}
