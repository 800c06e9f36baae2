package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"errand/internal/config/yamlfile"
)

const (
	// MinHookSecret is the minimum length of the secret with which others call Errand.
	MinHookSecret = 8

	defaultHourlyRuns, maxHourlyRuns = 60, 10_000
)

// A Trigger turns outside events into runs. If, Prompt, To, Base and the texts in Input are templates or expressions.
type Trigger struct {
	// From is the channel whose events count. Without it, the events are the POSTs that have the Secret.
	From   string   `yaml:"from"`
	Secret Secret   `yaml:"secret"`
	Events []string `yaml:"event"`
	If     string   `yaml:"if"`
	// Allow lists the logins that are no strangers in a POST from a public repository's hook.
	Allow []string `yaml:"allow"`
	// Strangers lets an event count although someone who may not start runs has caused it.
	Strangers bool `yaml:"strangers"`

	Agent  string `yaml:"agent"`
	Prompt string `yaml:"prompt"`
	Flow   string `yaml:"flow"`
	Input  JSON   `yaml:"input"`
	To     string `yaml:"to"`

	// Project is for a prompt. Empty means that of the channel From. Base replaces the base of the run's checkouts.
	Project string `yaml:"project"`
	Base    string `yaml:"base"`

	// As names the person that the runs are for. It may be empty.
	As         string `yaml:"as"`
	HourlyRuns int    `yaml:"hourly_runs"`
}

// JSON is a YAML map, encoded as JSON. It is empty if the key is missing.
type JSON string

// Check implements Checker.
func (t *Trigger) Check(report func(key, problem string)) {
	switch {
	case t.From != "" && t.Secret != "":
		report("secret", "a trigger takes either a channel's events or POSTs; a forge's hooks use the secret of its channel")
	case t.From == "" && t.Secret == "":
		report("from", "from is needed, or else a secret")
	case t.From == "" && len(t.Secret) < MinHookSecret:
		report("secret", fmt.Sprintf("must have at least %d characters; make one with: openssl rand -hex 20", MinHookSecret))
	case t.From != "" && len(t.Events) == 0:
		report("event", "event is needed, with the forge's name for it, such as pull_request")
	}
	switch hasPrompt := strings.TrimSpace(t.Prompt) != ""; {
	case t.Flow != "" && (hasPrompt || t.Agent != ""):
		report("flow", "a trigger starts either a flow or an agent's prompt; keep one")
	case t.Flow == "" && !hasPrompt:
		report("prompt", "prompt is needed, or else a flow")
	case t.Flow != "" && t.Project != "":
		report("project", "a flow names its own project; remove this key")
	case t.Flow == "" && t.Input != "":
		report("input", "input is only for a flow")
	}
	if t.From != "" && len(t.Allow) > 0 {
		report("allow", "allow is only for a trigger with a secret; list these logins under the allow of the channel")
	}
	if t.As == OwnerName {
		report("as", "must be a name under people")
	}
	if t.HourlyRuns < 1 || t.HourlyRuns > maxHourlyRuns {
		report("hourly_runs", fmt.Sprintf("must be from 1 to %d", maxHourlyRuns))
	}
}

func (d *decoder) decodeTrigger(p property, t *Trigger) {
	*t = Trigger{HourlyRuns: defaultHourlyRuns}
	p.name = fmt.Sprintf("trigger %q", p.name)
	d.decodeStruct(p, reflect.ValueOf(t).Elem())
}

func (d *decoder) decodeJSON(p property) JSON {
	if !d.expectKind(p, yamlfile.Map) {
		return ""
	}
	text, _ := json.Marshal(d.jsonValue(p.value)) // Every result of jsonValue can be encoded.
	return JSON(text)
}

// resolveTriggers checks what each trigger names, and its expressions.
func (d *decoder) resolveTriggers(c *Config, candidates []string) {
	d.checkSectionNames("triggers")
	for _, e := range d.root.EntriesOf("triggers") {
		t := c.Triggers[e.Key.Text]
		if t.Flow == "" && t.Prompt != "" && !d.failed[e.Value] && !d.failed[d.root.Get("agents")] {
			d.resolveAgentName(propertyOf(e), "trigger", &t.Agent, c.Agents, candidates)
		}
		d.findForge(c, &t.From)
		if !strings.HasPrefix(t.To, "{{") {
			d.checkChat(c, &t.To)
		}
		if d.kinds.CheckTrigger != nil {
			d.kinds.CheckTrigger(t, func(key, problem string) { d.failValue(e.Value.Get(key), "%s: %s", key, problem) })
		}
	}
}
