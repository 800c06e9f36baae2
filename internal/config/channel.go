package config

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"
)

// MaxPlaceholderLength is the maximum number of characters in a channel's placeholder.
const MaxPlaceholderLength = 200

// placeholders holds the default placeholder in each language.
var placeholders = map[string]string{"en": "Working on it…", "zh": "正在处理…"}

func defaultChannel() Channel {
	return Channel{SendRate: "platform", OnUnknown: "repeat", Busy: "queue", Pairing: true, Stream: true}
}

func (d *decoder) decodeChannel(p property, c *Channel) {
	*c = defaultChannel()
	p.name = fmt.Sprintf("channel %q", p.name)
	c.Settings = d.decodeByKind(p, c, &c.Kind, d.kinds.Channels)
	d.require(c.DailyTurns >= 0, &c.DailyTurns, "daily_turns must not be negative")
	d.require(c.StreamEvery >= 0, &c.StreamEvery, "stream_every must not be negative")
	d.require(c.IdleReset >= 0, &c.IdleReset, "idle_reset must not be negative")
	if utf8.RuneCountInString(c.Placeholder) > MaxPlaceholderLength {
		d.failField(&c.Placeholder, "placeholder is longer than the limit of %d characters", MaxPlaceholderLength)
	}
	if i := slices.Index(c.Admins, "*"); i >= 0 {
		d.failField(&c.Admins[i], `admins are named one by one; "*" is only for allow`)
	}
}

// resolveChannels sets each channel's default placeholder and agent, which depend on other parts of the file.
func (d *decoder) resolveChannels(c *Config, candidates []string) {
	for _, e := range d.root.EntriesOf("channels") {
		channel := c.Channels[e.Key.Text]
		if e.Value.Get("placeholder").IsNull() {
			channel.Placeholder = cmp.Or(placeholders[c.Language], placeholders["en"])
		}
		switch agent := e.Value.Get("agent"); {
		case d.failed[e.Value] || d.failed[d.root.Get("agents")]:
		case channel.Flow == "":
			d.resolveAgentName(propertyOf(e), "channel", &channel.Agent, c.Agents, candidates)
		case !agent.IsNull():
			d.failValue(agent, "channel %q has both agent and flow; keep one", e.Key.Text)
		}
	}
}
