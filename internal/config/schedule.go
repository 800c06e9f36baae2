package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"errand/internal/config/cron"
	"errand/internal/config/yamlfile"
)

// MaxOnlyIfSize bounds a schedule's condition, in bytes.
const MaxOnlyIfSize = 16 << 10

// A Schedule says when to start what, and where to report. One that is stored has the same form.
type Schedule struct {
	Cron  string        `yaml:"cron" json:"cron,omitempty"`
	Every time.Duration `yaml:"every" json:"every,omitempty"`
	At    string        `yaml:"at" json:"at,omitempty"`
	// Zone is empty for the config's.
	Zone string `yaml:"zone" json:"zone,omitempty"`

	Agent  string     `yaml:"agent" json:"agent,omitempty"`
	Prompt string     `yaml:"prompt" json:"prompt,omitempty"`
	Flow   string     `yaml:"flow" json:"flow,omitempty"`
	Input  FlowInputs `yaml:"input" json:"input,omitempty"`
	To     string     `yaml:"to" json:"to,omitempty"`

	Missed string `yaml:"missed" json:"missed" oneof:"once skip all"`
	// Grace is zero for no limit.
	Grace       time.Duration `yaml:"grace" json:"grace,omitempty"`
	Overlap     string        `yaml:"overlap" json:"overlap" oneof:"skip queue allow"`
	Session     string        `yaml:"session" json:"session" oneof:"fresh keep"`
	OnlyIf      Command       `yaml:"only_if" json:"only_if,omitempty"`
	IdleTimeout time.Duration `yaml:"idle_timeout" json:"idle_timeout"`
	// MaySchedule lets its agent's tools add schedules.
	MaySchedule bool `yaml:"may_schedule" json:"may_schedule,omitempty"`
}

// FlowInputs are a flow's inputs as a person types them: a list or a map is JSON.
type FlowInputs map[string]string

// DefaultSchedule returns the settings that hold where a schedule says nothing.
func DefaultSchedule() Schedule {
	return Schedule{Missed: "once", Overlap: "skip", Session: "fresh", IdleTimeout: 10 * time.Minute}
}

// Check implements Checker.
func (s *Schedule) Check(fault func(key, problem string)) {
	s.readTiming(time.UTC, fault)
	switch hasPrompt := strings.TrimSpace(s.Prompt) != ""; {
	case s.Flow != "" && (hasPrompt || s.Agent != ""):
		fault("flow", "a schedule starts either a flow or an agent's prompt; keep one")
	case s.Flow == "" && !hasPrompt:
		fault("prompt", "prompt is needed, or else a flow")
	case s.Flow == "" && len(s.Input) > 0:
		fault("input", "input is only for a flow")
	}
	if s.Session == "keep" && (s.Flow != "" || s.Overlap == "allow") {
		fault("session", "a session can be kept only for a prompt whose runs do not overlap")
	}
	if len(s.OnlyIf) > 0 && (s.OnlyIf[0] == "" || len(strings.Join(s.OnlyIf, " ")) > MaxOnlyIfSize) {
		fault("only_if", fmt.Sprintf("only_if must be a program and its arguments, in at most %d KiB", MaxOnlyIfSize>>10))
	}
}

// Timing returns that of a checked schedule, which unless it names a zone is in the usual one.
func (s *Schedule) Timing(usual *time.Location) cron.Timing {
	return s.readTiming(usual, func(string, string) {})
}

func (s *Schedule) readTiming(usual *time.Location, fault func(key, problem string)) (t cron.Timing) {
	var err error
	if t.Zone = usual; s.Zone != "" {
		if t.Zone, err = cron.LoadZone(s.Zone); err != nil {
			fault("zone", err.Error())
			t.Zone = usual
		}
	}
	given := 0
	if s.Cron != "" {
		given++
		if t.Expression, err = cron.Parse(s.Cron); err != nil {
			fault("cron", err.Error())
		}
	}
	if t.Every = s.Every.Truncate(time.Millisecond); s.Every != 0 { // a tick must survive being stored
		if given++; s.Every < time.Second {
			fault("every", "every must be at least 1s")
		}
	}
	if s.At != "" {
		given++
		if t.At, err = cron.ParseTime(s.At, t.Zone); err != nil {
			fault("at", "at "+err.Error())
		}
	}
	if given == 0 {
		fault("cron", "cron is needed, or else at, or every with 1s or more")
	} else if given > 1 {
		fault("", "it has more than one of cron, every and at; keep one")
	}
	return t
}

func (d *decoder) schedule(p place, s *Schedule) {
	*s = DefaultSchedule()
	if n := p.value.Get("every"); n != nil && n.Kind != yamlfile.Null {
		s.Every = time.Second // so that a value that cannot be read does not also count as missing
	}
	p.name = fmt.Sprintf("schedule %q", p.name)
	d.object(p, reflect.ValueOf(s).Elem())
}

func (d *decoder) fields(p place) FlowInputs {
	fields := FlowInputs{}
	if !d.is(p, yamlfile.Map) {
		return nil
	}
	for _, e := range p.value.Entries {
		if e.Value.Kind == yamlfile.Scalar {
			fields[e.Key.Text], _ = d.text(placeOf(e))
		} else if e.Value.Kind != yamlfile.Null {
			text, _ := json.Marshal(d.data(e.Value)) // it holds only what JSON has
			fields[e.Key.Text] = string(text)
		}
	}
	return fields
}

// data returns a value as JSON has it. Text without quotes is a number or a boolean if it reads as one.
func (d *decoder) data(n *yamlfile.Node) any {
	switch n.Kind {
	case yamlfile.Scalar:
		text, _ := d.expand(n, n.Text)
		if !n.Quoted && text == n.Text && json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
		return text
	case yamlfile.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = d.data(item)
		}
		return items
	case yamlfile.Map:
		object := map[string]any{}
		for _, e := range n.Entries {
			object[e.Key.Text] = d.data(e.Value)
		}
		return object
	}
	return nil
}

// settleSchedules checks the agent and the channel that each schedule names.
func (d *decoder) settleSchedules(c *Config, candidates []string) {
	section := d.root.Get("schedules")
	if section == nil {
		return
	}
	for _, e := range section.Entries {
		s := c.Schedules[e.Key.Text]
		if s.Flow == "" && s.Prompt != "" && !d.failed[e.Value] && !d.failed[d.root.Get("agents")] {
			d.bind(placeOf(e), "schedule", &s.Agent, c.Agents, candidates)
		}
		switch name, chat, _ := strings.Cut(s.To, "/"); {
		case s.To == "":
		case chat == "":
			d.reject(&s.To, "to must be CHANNEL/CHAT; /whoami in a chat shows it")
		case len(c.Channels) == 0:
			d.reject(&s.To, "unknown channel %q; add it under channels", name)
		case c.Channels[name] == nil:
			d.reject(&s.To, "unknown channel %q; %s", name, yamlfile.Suggest(name, slices.Sorted(maps.Keys(c.Channels))))
		}
	}
}

// Location returns the zone of a loaded config.
func (c *Config) Location() *time.Location {
	if zone, err := cron.LoadZone(c.Zone); err == nil {
		return zone
	}
	return time.Local
}
