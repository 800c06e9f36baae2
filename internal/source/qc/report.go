package qc

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"errand/internal/client"
	"errand/internal/text/printable"
)

// A Report is the result of running a plan.
type Report struct {
	Plan          string `json:"plan"`
	TargetProject string `json:"target_project,omitempty"`
	// OK means that every case passed or was waived.
	OK bool `json:"ok"`
	// Run is the id of the flow's run. It is empty if no case had a command to run.
	Run      string         `json:"run,omitempty"`
	Created  time.Time      `json:"created_at"`
	Profiles []string       `json:"project_profiles"`
	Surfaces []string       `json:"surfaces"`
	Gates    []Gate         `json:"gates"`
	Verdicts []Verdict      `json:"verdicts"`
	Warnings []client.Fault `json:"warnings"`
}

// A Gate is a required gate, with the worst status among its cases. A gate without cases is blocked.
type Gate struct {
	Gate   string   `json:"gate"`
	Status string   `json:"status"`
	Cases  []string `json:"cases"`
}

// statusOrder lists the statuses from best to worst.
var bestFirst = []string{Passed, Waived, Blocked, Exhausted, Failed}

// Evaluate decides each case from the steps of the flow's run, and writes the verdicts, the evidence and the
// report.
func (t *Trial) Judge(run string, steps []client.Step, now time.Time) (_ *Report, err error) {
	defer func() {
		if err != nil {
			_ = t.out.clear() // Partial results could be mistaken for complete ones.
		}
	}()
	byPath := map[string]client.Step{}
	for _, step := range steps {
		byPath[step.Path] = step
	}
	r := &Report{
		Plan: t.plan.ID, TargetProject: t.plan.TargetProject, Run: run, Created: now.UTC().Truncate(time.Second),
		Profiles: t.plan.Profiles, Warnings: t.plan.Warnings,
	}
	for i, c := range t.plan.Cases {
		verdict, err := t.judge(c, t.names[i].folder, byPath[t.names[i].step])
		if err != nil {
			return nil, err
		}
		r.Verdicts, r.Surfaces = append(r.Verdicts, verdict), append(r.Surfaces, c.Surface)
	}
	r.OK, r.Surfaces = !slices.ContainsFunc(r.Verdicts, Verdict.open), distinct(r.Surfaces)
	for _, name := range t.plan.Gates {
		r.Gates = append(r.Gates, r.gate(name))
	}
	if err := t.out.write(ReportFile, []byte(r.markdown(t.plan))); err != nil {
		return nil, err
	}
	return r, t.out.writeJSON(reportJSON, r)
}

func (r *Report) gate(name string) Gate {
	gate, worst := Gate{Gate: name, Status: Blocked, Cases: []string{}}, 0
	for _, v := range r.Verdicts {
		if slices.Contains(v.Gates, name) {
			worst = max(worst, slices.Index(bestFirst, v.Status))
			gate.Status, gate.Cases = bestFirst[worst], append(gate.Cases, v.CaseID)
		}
	}
	return gate
}

// Summary counts the verdicts, for example "3 passed, 1 failed".
func (r *Report) Tally() string {
	counts := map[string]int{}
	for _, v := range r.Verdicts {
		counts[v.Status]++
	}
	var parts []string
	for _, status := range bestFirst {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *Report) markdown(plan *Plan) string {
	var page strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&page, format+"\n", args...) }
	fact := func(name, value string) {
		if value != "" {
			add("- %s: %s", name, inline(value))
		}
	}
	next := "Nothing is open."
	if !r.OK {
		next = "Mend or waive each case that is open, and run the plan again."
	}
	add("# %s\n\n**%s.** %s\n", inline(r.Plan), r.Tally(), next)
	fact("Project", r.TargetProject)
	fact("Risk", plan.RiskLevel)
	fact("Profiles", strings.Join(r.Profiles, ", "))
	fact("Surfaces", strings.Join(r.Surfaces, ", "))
	fact("Evidence policy", plan.EvidencePolicy)
	fact("Run", r.Run)
	fact("Judged", r.Created.Format(time.RFC3339))

	add("\n| Case | Verdict |\n| --- | --- |")
	for _, v := range r.Verdicts {
		add("| %s | %s |", inline(v.CaseID), v.Status)
	}
	add("\n| Required gate | Verdict | Cases |\n| --- | --- | --- |")
	for _, g := range r.Gates {
		add("| %s | %s | %s |", g.Gate, g.Status, cmp.Or(inline(strings.Join(g.Cases, ", ")), "None"))
	}
	for i, v := range r.Verdicts {
		add("\n## %s: %s\n", inline(v.CaseID), v.Status)
		fact("Target", plan.Cases[i].Target)
		for _, expected := range plan.Cases[i].Expected {
			fact("Expected", expected)
		}
		fact("Found", v.Feedback)
		fact("Remaining risk", v.RemainingRisk)
		if len(v.Evidence) > 0 {
			add("\n| Evidence | Bytes | Redaction |\n| --- | --- | --- |")
		}
		for _, e := range v.Evidence {
			parts := strings.Split(e.Source, "/")
			name := strings.Join(parts[2:], "/")
			for i, part := range parts {
				parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
			}
			add("| [%s](%s) | %d | %s |", inline(name), strings.Join(parts, "/"), e.Size, e.Redaction)
		}
	}
	if len(r.Warnings) > 0 {
		add("\n## Gaps in the plan\n")
	}
	for _, w := range r.Warnings {
		add("- At %s", inline(w.Location+": "+w.Message))
	}
	return page.String()
}

// escapeMarkdown turns any text into one line of Markdown that renders as that text.
func inline(text string) string {
	var line strings.Builder
	previous := ' '
	for _, r := range printable.Text(strings.Join(strings.Fields(text), " ")) {
		// An underscore after a letter cannot start emphasis, so it needs no escape.
		if strings.ContainsRune("\\`*[]<|&~", r) || r == '_' && !unicode.IsLetter(previous) {
			line.WriteByte('\\')
		}
		line.WriteRune(r)
		previous = r
	}
	return line.String()
}
