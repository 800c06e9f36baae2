package qc

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

func parse(file string, data []byte, now time.Time) (*Plan, error) {
	text, _ := yamlfile.DecodeText(data) // yamlfile.Parse reports decoding errors.
	if line := commentInJSON(text); line > 0 {
		return nil, yamlfile.Faults{{File: file, Line: line, Column: 1, Problem: "JSON has no comments; remove this line, or begin it with #"}}
	}
	root, faults := yamlfile.Parse(file, data)
	if root == nil {
		return nil, faults.Err()
	}
	p := &parser{file: file, isJSON: json.Valid([]byte(text)), faults: faults}
	plan := p.plan(root, now)
	if err := p.faults.Err(); err != nil {
		return nil, err
	}
	p.warnAboutGaps(plan, root)
	slices.SortStableFunc(p.warnings, func(a, b yamlfile.Fault) int { return a.Line - b.Line })
	plan.Warnings = make([]client.Fault, len(p.warnings))
	for i, w := range p.warnings {
		plan.Warnings[i] = client.Fault{Location: fmt.Sprintf("%s:%d:%d", w.File, w.Line, w.Column), Message: w.Problem}
	}
	return plan, nil
}

// commentInJSON returns the number of the first line that begins with //, which YAML would read as part of a
// key. It returns zero if there is no such line, or if text does not look like JSON.
func commentInJSON(text string) int {
	text = strings.TrimRight(text, " \t\n")
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "//") && strings.HasSuffix(text, "\n}") {
			return i + 1
		}
	}
	return 0
}

func profiles() []string { return slices.Sorted(maps.Keys(profileGates)) }

func (p *parser) plan(n *node, now time.Time) *Plan {
	if !p.object(n, "the plan",
		[]string{"schema_version", "id", "project_profiles", "risk_level", "required_gates", "cases", "evidence_policy"},
		[]string{"target_project", "risk_domains", "waiver_policy", "pass_env"}) {
		return nil
	}
	if version := p.nonBlank(n.Get("schema_version"), "schema_version"); version != "" && !slices.Contains(versions, version) {
		p.fault(n.Get("schema_version"), "schema_version cannot be %.60q; Errand reads %s", version, strings.Join(versions, " and "))
	}
	p.list(p.optional(n, "risk_domains"), "risk_domains", 0, p.text)
	p.text(p.optional(n, "waiver_policy"), "waiver_policy")
	plan := &Plan{
		ID:             p.nonBlank(n.Get("id"), "id"),
		TargetProject:  p.text(p.optional(n, "target_project"), "target_project"),
		RiskLevel:      p.oneOf(riskLevels)(n.Get("risk_level"), "risk_level"),
		EvidencePolicy: p.nonBlank(n.Get("evidence_policy"), "evidence_policy"),
		Profiles:       distinct(p.list(n.Get("project_profiles"), "project_profiles", 1, p.oneOf(profiles()))),
		Gates:          distinct(p.list(n.Get("required_gates"), "required_gates", 1, p.oneOf(gates))),
		PassEnv:        p.list(p.optional(n, "pass_env"), "pass_env", 0, p.envVarName),
	}
	lines := map[string]int{} // Maps each case's id to its line.
	for _, item := range p.items(n.Get("cases"), "cases", 1, MaxCases) {
		c := p.testCase(item, plan, now)
		if line, duplicate := lines[c.ID]; duplicate {
			p.fault(item.Get("id"), "the case on line %d has this id too; give each its own", line)
		} else if c.ID != "" {
			lines[c.ID] = item.Line
		}
		plan.Cases = append(plan.Cases, c)
	}
	return plan
}

func (p *parser) testCase(n *node, plan *Plan, now time.Time) Case {
	if !p.object(n, "a case",
		[]string{"id", "project_profile", "target", "steps", "expected", "required_evidence"},
		[]string{"name", "risk", "risk_domains", "required_gates", "status", "surface", "command", "timeout", "waiver"}) {
		return Case{}
	}
	p.text(p.optional(n, "name"), "name")
	p.list(n.Get("steps"), "steps", 1, p.nonBlank)
	p.list(p.optional(n, "risk_domains"), "risk_domains", 0, p.text)
	c := Case{
		ID:       p.nonBlank(n.Get("id"), "id"),
		Profile:  p.oneOf(profiles())(n.Get("project_profile"), "project_profile"),
		Target:   p.nonBlank(n.Get("target"), "target"),
		Risk:     p.text(p.optional(n, "risk"), "risk"),
		Surface:  p.oneOf(surfaces)(p.optional(n, "surface"), "surface"),
		Gates:    distinct(p.list(p.optional(n, "required_gates"), "required_gates", 0, p.oneOf(gates))),
		Expected: p.list(n.Get("expected"), "expected", 1, p.nonBlank),
		Evidence: distinct(p.list(n.Get("required_evidence"), "required_evidence", 1, p.nonBlank)),
		Command:  p.command(p.optional(n, "command")),
		Timeout:  p.timeout(p.optional(n, "timeout")),
		Waiver:   p.waiver(p.optional(n, "waiver"), now),
	}
	if len(c.Gates) == 0 {
		c.Gates = plan.Gates
	}
	if c.Profile != "" && len(plan.Profiles) > 0 && !slices.Contains(plan.Profiles, c.Profile) {
		p.fault(n.Get("project_profile"), "the plan does not declare %s; add it to project_profiles", c.Profile)
	}
	if status := p.optional(n, "status"); p.oneOf(statuses)(status, "status") == "waived" && p.optional(n, "waiver") == nil {
		p.warn(status, "a status waives nothing; give the case a waiver with approver, reason, scope and expires")
	}
	if c.Command == nil && c.Waiver == nil {
		p.warn(n, "the case %.80q has no command, so a run finds it blocked", c.ID)
	}
	for _, name := range c.Evidence {
		if c.Command != nil && (!fs.ValidPath(name) || name == ".") {
			p.warn(n.Get("required_evidence"), "no file in QC_EVIDENCE_DIR can be named %.80q, so the case cannot pass", name)
		}
	}
	return c
}

func (p *parser) command(n *node) (argv []string) {
	if n != nil && n.Kind == yamlfile.Scalar {
		p.fault(n, `command must be a list of a program and its arguments; for a script, write ["sh", "-c", "SCRIPT"]`)
		return nil
	}
	for i, item := range p.items(n, "command", 1, MaxItems) {
		switch {
		case item.Kind == yamlfile.List || item.Kind == yamlfile.Map:
			p.fault(item, "an item of command must be text, not %s; put it in quotes", item.Kind)
		case i == 0 && strings.TrimSpace(item.Text) == "":
			p.fault(item, "command must begin with a program")
		case strings.ContainsRune(item.Text, 0):
			p.fault(item, "an item of command cannot hold a NUL character")
		}
		argv = append(argv, item.Text)
	}
	return argv
}

func (p *parser) timeout(n *node) time.Duration {
	if !p.hasKind(n, yamlfile.Scalar, "timeout") {
		return defaultTimeout
	}
	length, err := yamlfile.ParseDuration(n.Text)
	if err != nil {
		p.fault(n, "timeout %v", err)
	} else if length < time.Millisecond {
		p.fault(n, "timeout must be at least 1ms; leave it out for the default")
	}
	return length
}

// waiver parses a waiver. It returns nil if the waiver is missing or has expired.
func (p *parser) waiver(n *node, now time.Time) *Waiver {
	if !p.object(n, "a waiver", []string{"approver", "reason", "scope", "expires"}, nil) {
		return nil
	}
	field := func(key string) string { return p.nonBlank(n.Get(key), key) }
	w := &Waiver{field("approver"), field("reason"), field("scope"), field("expires")}
	end, err := time.Parse(time.RFC3339, w.Expires)
	if err != nil {
		end, err = time.Parse(time.DateOnly, w.Expires)
		end = end.AddDate(0, 0, 1)
	}
	switch {
	case w.Expires == "":
	case err != nil:
		p.fault(n.Get("expires"), "expires must be a date such as 2030-01-31, or a time such as 2030-01-31T18:00:00Z")
	case !now.Before(end):
		p.warn(n.Get("expires"), "this waiver has expired, so the case counts again")
		return nil
	}
	return w
}

func (p *parser) envVarName(n *node, what string) string {
	name := p.nonBlank(n, what)
	_, fixed := fixedEnv[name]
	switch {
	case name == "":
	case !config.IsVariableName(name):
		p.fault(n, "%s must name an environment variable, in letters, digits and _", what)
	case config.LooksSecret(name):
		p.fault(n, "%s looks like a credential, and no case gets one; have the command read it from a file", name)
	case fixed || name == evidenceEnvVar:
		p.fault(n, "Errand sets %s for every case; to change it, begin the command with env", name)
	}
	return name
}

// warnAboutGaps warns about gates that a profile requires but the plan lacks, and unused profiles and gates.
func (p *parser) warnAboutGaps(plan *Plan, root *node) {
	for _, item := range root.Get("project_profiles").Items {
		missing := slices.DeleteFunc(slices.Clone(profileGates[item.Text]), func(gate string) bool { return slices.Contains(plan.Gates, gate) })
		if len(missing) > 0 {
			p.warn(item, "%s calls for gates that required_gates lacks: %s", item.Text, strings.Join(missing, ", "))
		}
		if !slices.ContainsFunc(plan.Cases, func(c Case) bool { return c.Profile == item.Text }) {
			p.warn(item, "no case has the profile %s", item.Text)
		}
	}
	for _, item := range root.Get("required_gates").Items {
		if !slices.ContainsFunc(plan.Cases, func(c Case) bool { return slices.Contains(c.Gates, item.Text) }) {
			p.warn(item, "no case has the gate %s, so it gets no verdict", item.Text)
		}
	}
}
