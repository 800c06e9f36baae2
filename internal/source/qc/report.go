package qc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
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
var statusOrder = []string{Passed, Waived, Blocked, Exhausted, Failed}

// Evaluate decides each case from the steps of the flow's run, and writes the verdicts, evidence and report.
func (x *Execution) Evaluate(run string, steps []client.Step, now time.Time) (_ *Report, err error) {
	defer func() {
		if err != nil {
			_ = x.out.clear() // Partial results could be mistaken for complete ones.
		}
	}()
	byPath := map[string]client.Step{}
	for _, step := range steps {
		byPath[step.Path] = step
	}
	r := &Report{
		Plan: x.plan.ID, TargetProject: x.plan.TargetProject, Run: run, Created: now.UTC().Truncate(time.Second),
		Profiles: x.plan.Profiles, Warnings: x.plan.Warnings,
	}
	for i, c := range x.plan.Cases {
		verdict, err := x.evaluateCase(c, x.names[i].folder, byPath[x.names[i].step])
		if err != nil {
			return nil, err
		}
		r.Verdicts, r.Surfaces = append(r.Verdicts, verdict), append(r.Surfaces, c.Surface)
	}
	r.OK, r.Surfaces = !slices.ContainsFunc(r.Verdicts, Verdict.needsAction), distinct(r.Surfaces)
	for _, name := range x.plan.Gates {
		r.Gates = append(r.Gates, r.gate(name))
	}
	if err := x.out.write(ReportFile, []byte(r.markdown(x.plan))); err != nil {
		return nil, err
	}
	return r, x.out.writeJSON(reportJSON, r)
}

func (r *Report) gate(name string) Gate {
	gate, worst := Gate{Gate: name, Status: Blocked, Cases: []string{}}, 0
	for _, v := range r.Verdicts {
		if slices.Contains(v.Gates, name) {
			worst = max(worst, slices.Index(statusOrder, v.Status))
			gate.Status, gate.Cases = statusOrder[worst], append(gate.Cases, v.CaseID)
		}
	}
	return gate
}

// Summary counts the verdicts, for example "3 passed, 1 failed".
func (r *Report) Summary() string {
	counts := map[string]int{}
	for _, v := range r.Verdicts {
		counts[v.Status]++
	}
	var parts []string
	for _, status := range statusOrder {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *Report) markdown(plan *Plan) string {
	var page strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&page, format+"\n", args...) }
	addField := func(name, value string) {
		if value != "" {
			add("- %s: %s", name, escapeMarkdown(value))
		}
	}
	next := "Nothing is open."
	if !r.OK {
		next = "Mend or waive each case that is open, and run the plan again."
	}
	add("# %s\n\n**%s.** %s\n", escapeMarkdown(r.Plan), r.Summary(), next)
	addField("Project", r.TargetProject)
	addField("Risk", plan.RiskLevel)
	addField("Profiles", strings.Join(r.Profiles, ", "))
	addField("Surfaces", strings.Join(r.Surfaces, ", "))
	addField("Evidence policy", plan.EvidencePolicy)
	addField("Run", r.Run)
	addField("Judged", r.Created.Format(time.RFC3339))

	add("\n| Case | Verdict |\n| --- | --- |")
	for _, v := range r.Verdicts {
		add("| %s | %s |", escapeMarkdown(v.CaseID), v.Status)
	}
	add("\n| Required gate | Verdict | Cases |\n| --- | --- | --- |")
	for _, g := range r.Gates {
		add("| %s | %s | %s |", g.Gate, g.Status, cmp.Or(escapeMarkdown(strings.Join(g.Cases, ", ")), "None"))
	}
	for i, v := range r.Verdicts {
		add("\n## %s: %s\n", escapeMarkdown(v.CaseID), v.Status)
		addField("Target", plan.Cases[i].Target)
		for _, expected := range plan.Cases[i].Expected {
			addField("Expected", expected)
		}
		addField("Found", v.Feedback)
		addField("Remaining risk", v.RemainingRisk)
		if len(v.Evidence) > 0 {
			add("\n| Evidence | Bytes | Redaction |\n| --- | --- | --- |")
		}
		for _, e := range v.Evidence {
			parts := strings.Split(e.Source, "/")
			name := strings.Join(parts[2:], "/")
			for i, part := range parts {
				parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
			}
			add("| [%s](%s) | %d | %s |", escapeMarkdown(name), strings.Join(parts, "/"), e.Size, e.Redaction)
		}
	}
	if len(r.Warnings) > 0 {
		add("\n## Gaps in the plan\n")
	}
	for _, w := range r.Warnings {
		add("- At %s", escapeMarkdown(w.Location+": "+w.Message))
	}
	return page.String()
}

// escapeMarkdown turns any text into one line of Markdown that renders as that text.
func escapeMarkdown(text string) string {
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

// Names in the results folder.
const (
	// ReportFile is the human-readable report.
	ReportFile  = "report.md"
	reportJSON  = "report.json"
	casesFolder = "cases"
	// markerFile shows that Errand wrote the other files, and may replace them.
	markerFile = ".errand-qc"
)

// A resultsDir is the path of the results folder. Its methods take slash-separated names.
type resultsDir string

// clear removes earlier results. It refuses to remove files that Errand did not write.
func (r resultsDir) clear() error {
	_, markerErr := os.Lstat(r.path(markerFile))
	for _, name := range []string{reportJSON, ReportFile, casesFolder} {
		if _, statErr := os.Lstat(r.path(name)); statErr != nil {
			continue
		}
		if markerErr != nil {
			return fmt.Errorf("%s was not written by errand qc, and would be replaced; choose another folder with --out", r.path(name))
		}
		if err := os.RemoveAll(r.path(name)); err != nil {
			return fmt.Errorf("remove the earlier results: %w", err)
		}
	}
	return r.write(markerFile, []byte("Each errand qc run replaces the report and the cases in this folder.\n"))
}

func (r resultsDir) path(name string) string {
	return filepath.Join(string(r), filepath.FromSlash(name))
}

// write follows no link that leads out of the folder, because an agent or a test's command may have made the link.
func (r resultsDir) write(name string, content []byte) error {
	if err := os.MkdirAll(string(r), 0o755); err != nil {
		return fmt.Errorf("write the results: %w", err)
	}
	root, err := os.OpenRoot(string(r))
	if err == nil {
		defer root.Close()
		err = cmp.Or(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, content, 0o644))
	}
	if err != nil {
		return fmt.Errorf("write the results to %s: %w", r, err)
	}
	return nil
}

func (r resultsDir) writeJSON(name string, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(value), r.write(name, text.Bytes()))
}
