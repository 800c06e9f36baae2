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

// MaxOnlyIfSize is the maximum size of Schedule.OnlyIf, in bytes.
const MaxOnlyIfSize = 16 << 10

// A Schedule says when to run a prompt or a flow, and where to send the result. The database stores it as JSON, so
// the JSON names must not change.
type Schedule struct {
	Cron  string        `yaml:"cron" json:"cron,omitempty"`
	Every time.Duration `yaml:"every" json:"every,omitempty"`
	At    string        `yaml:"at" json:"at,omitempty"`
	// Zone is a time zone name. Empty means Config.Zone.
	Zone string `yaml:"zone" json:"zone,omitempty"`

	Agent  string     `yaml:"agent" json:"agent,omitempty"`
	Prompt string     `yaml:"prompt" json:"prompt,omitempty"`
	Flow   string     `yaml:"flow" json:"flow,omitempty"`
	Input  FlowInputs `yaml:"input" json:"input,omitempty"`
	To     string     `yaml:"to" json:"to,omitempty"`
	// Project is what the prompt works on. Once the schedule is loaded or stored, "" means none. A flow names its own.
	Project string `yaml:"project" json:"project,omitempty"`

	Missed string `yaml:"missed" json:"missed" oneof:"once skip all"`
	// Grace is how late a missed run may still start. Zero means no limit.
	Grace       time.Duration `yaml:"grace" json:"grace,omitempty"`
	Overlap     string        `yaml:"overlap" json:"overlap" oneof:"skip queue allow"`
	Session     string        `yaml:"session" json:"session" oneof:"fresh keep"`
	OnlyIf      Command       `yaml:"only_if" json:"only_if,omitempty"`
	IdleTimeout time.Duration `yaml:"idle_timeout" json:"idle_timeout"`
	// MaySchedule allows the agent to add more schedules through its tools.
	MaySchedule bool `yaml:"may_schedule" json:"may_schedule,omitempty"`
}

// DefaultSchedule returns a Schedule with the default settings.
func DefaultSchedule() Schedule {
	return Schedule{Missed: "once", Overlap: "skip", Session: "fresh", IdleTimeout: 10 * time.Minute}
}

// Check implements Checker.
func (s *Schedule) Check(report func(key, problem string)) {
	s.parseTiming(time.UTC, report)
	switch hasPrompt := strings.TrimSpace(s.Prompt) != ""; {
	case s.Flow != "" && (hasPrompt || s.Agent != ""):
		report("flow", "a schedule starts either a flow or an agent's prompt; keep one")
	case s.Flow == "" && !hasPrompt:
		report("prompt", "prompt is needed, or else a flow")
	case s.Flow == "" && len(s.Input) > 0:
		report("input", "input is only for a flow")
	case s.Flow != "" && s.Project != "":
		report("project", "project is only for a prompt; a flow names its project in its own file")
	}
	if s.Session == "keep" && (s.Flow != "" || s.Overlap == "allow") {
		report("session", "a session can be kept only for a prompt whose runs do not overlap")
	}
	if len(s.OnlyIf) > 0 && (s.OnlyIf[0] == "" || len(strings.Join(s.OnlyIf, " ")) > MaxOnlyIfSize) {
		report("only_if", fmt.Sprintf("only_if must be a program and its arguments, in at most %d KiB", MaxOnlyIfSize>>10))
	}
}

// Timing returns the timing of a valid schedule. It uses defaultZone if the schedule has no zone.
func (s *Schedule) Timing(defaultZone *time.Location) cron.Timing {
	stored := *s
	stored.Cron = strings.ReplaceAll(s.Cron, "?", "*") // A stored schedule may have numbered days with "?", which Check refuses.
	return stored.parseTiming(defaultZone, func(string, string) {})
}

func (s *Schedule) parseTiming(defaultZone *time.Location, report func(key, problem string)) (t cron.Timing) {
	var err error
	t.Zone = defaultZone
	if s.Zone != "" {
		if t.Zone, err = cron.LoadZone(s.Zone); err != nil {
			report("zone", err.Error())
			t.Zone = defaultZone
		}
	}
	count := 0
	if s.Cron != "" {
		count++
		if t.Expression, err = cron.Parse(s.Cron); err != nil {
			report("cron", err.Error())
		}
	}
	t.Every = s.Every.Truncate(time.Millisecond) // A firing time must stay the same when it is stored.
	if s.Every != 0 {
		count++
		if s.Every < time.Second {
			report("every", "every must be at least 1s")
		}
	}
	if s.At != "" {
		count++
		if t.At, err = cron.ParseTime(s.At, t.Zone); err != nil {
			report("at", "at "+err.Error())
		}
	}
	if count == 0 {
		report("cron", "cron is needed, or else at, or every with 1s or more")
	} else if count > 1 {
		report("", "it has more than one of cron, every and at; keep one")
	}
	return t
}

func (d *decoder) decodeSchedule(p property, s *Schedule) {
	*s = DefaultSchedule()
	if !p.value.Get("every").IsNull() {
		s.Every = time.Second // If every is invalid, do not also report it as missing.
	}
	p.name = fmt.Sprintf("schedule %q", p.name)
	d.decodeStruct(p, reflect.ValueOf(s).Elem())
}

// resolveSchedules checks the agent and the channel that each schedule names.
func (d *decoder) resolveSchedules(c *Config, candidates []string) {
	for _, e := range d.root.EntriesOf("schedules") {
		s := c.Schedules[e.Key.Text]
		if s.Flow == "" && s.Prompt != "" && !d.failed[e.Value] && !d.failed[d.root.Get("agents")] {
			d.resolveAgentName(propertyOf(e), "schedule", &s.Agent, c.Agents, candidates)
		}
		d.checkChat(c, &s.To)
	}
}

// checkChat checks an address, which may be empty.
func (d *decoder) checkChat(c *Config, to *string) {
	switch name, chat, _ := strings.Cut(*to, "/"); {
	case *to == "":
	case chat == "":
		d.failField(to, "to must be CHANNEL/CHAT; /whoami in a chat shows it")
	case len(c.Channels) == 0:
		d.failField(to, "unknown channel %q; add it under channels", name)
	case c.Channels[name] == nil:
		d.failField(to, "unknown channel %q; %s", name, yamlfile.Suggest(name, slices.Sorted(maps.Keys(c.Channels))))
	}
}

// Location returns the config's time zone.
func (c *Config) Location() *time.Location {
	if zone, err := cron.LoadZone(c.Zone); err == nil {
		return zone
	}
	return time.Local
}

// FlowInputs holds a flow's inputs as text. Lists and maps are encoded as JSON.
type FlowInputs map[string]string

func (d *decoder) decodeFlowInputs(p property) FlowInputs {
	fields := FlowInputs{}
	if !d.expectKind(p, yamlfile.Map) {
		return nil
	}
	for _, e := range p.value.Entries {
		if e.Value.Kind == yamlfile.Scalar {
			fields[e.Key.Text], _ = d.decodeText(propertyOf(e))
		} else if e.Value.Kind != yamlfile.Null {
			text, _ := json.Marshal(d.jsonValue(e.Value)) // Every result of jsonValue can be encoded.
			fields[e.Key.Text] = string(text)
		}
	}
	return fields
}

// jsonValue converts a node to a value that encoding/json can encode. Unquoted text that is a valid JSON number or
// boolean keeps that type.
func (d *decoder) jsonValue(n *yamlfile.Node) any {
	switch n.Kind {
	case yamlfile.Scalar:
		text, _ := d.expandVariables(n, n.Text)
		if !n.Quoted && text == n.Text && json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
		return text
	case yamlfile.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = d.jsonValue(item)
		}
		return items
	case yamlfile.Map:
		object := map[string]any{}
		for _, e := range n.Entries {
			object[e.Key.Text] = d.jsonValue(e.Value)
		}
		return object
	}
	return nil
}
