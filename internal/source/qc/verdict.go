package qc

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"errand/internal/client"
)

// The statuses that Errand gives to a case.
const (
	Passed    = "passed"
	Waived    = "waived"
	Blocked   = "blocked"
	Exhausted = "exhausted"
	Failed    = "failed"
)

// A Verdict is the result of one case. It has the fields of the format's schema, and the fields that the
// format's documentation adds.
type Verdict struct {
	CaseID        string   `json:"case_id"`
	Pass          bool     `json:"pass"`
	Status        string   `json:"status"`
	Severity      string   `json:"severity"`
	Feedback      string   `json:"feedback"`
	GateFamily    string   `json:"gate_family"`
	Gates         []string `json:"gates"`
	Failure       string   `json:"failure,omitempty"`
	Blocker       string   `json:"blocker,omitempty"`
	Attempts      int      `json:"attempts,omitempty"`
	Waiver        *Waiver  `json:"waiver,omitempty"`
	RemainingRisk string   `json:"remaining_risk,omitempty"`
	// EvidenceRefs are paths within the results folder.
	EvidenceRefs []string   `json:"evidence_refs"`
	Evidence     []Evidence `json:"evidence"`
}

// needsAction reports whether the case neither passed nor was waived.
func (v Verdict) open() bool { return v.Status != Passed && v.Status != Waived }

// evaluateCase decides a case and writes its folder. The step is the zero value if the case did not run.
func (t *Trial) judge(c Case, folder string, step client.Step) (Verdict, error) {
	d := &dossier{Trial: t, Case: c, folder: folder, proved: map[string]bool{}}
	if step.Attempts > 0 {
		d.takeLog(step)
		d.takeFiles()
	}
	redact := d.redactor()
	evidence, err := d.publish(redact)
	if err != nil {
		return Verdict{}, err
	}
	status, feedback := d.decide(step)
	v := Verdict{
		CaseID: c.ID, Pass: status == Passed, Status: status, Severity: "none", Feedback: redact(feedback),
		GateFamily: c.Gates[0], Gates: c.Gates, Waiver: c.Waiver, EvidenceRefs: []string{}, Evidence: evidence,
	}
	for _, e := range evidence {
		v.EvidenceRefs = append(v.EvidenceRefs, e.Source)
	}
	if !v.Pass {
		v.Severity, v.RemainingRisk = t.plan.RiskLevel, cmp.Or(c.Risk, "Not shown: "+strings.Join(c.Expected, "; "))
	}
	switch status {
	case Failed:
		v.Failure = v.Feedback
	case Blocked:
		v.Blocker = v.Feedback
	case Exhausted:
		v.Attempts = step.Attempts
	}
	return v, t.out.writeJSON(path.Join(casesFolder, folder, "verdict.json"), v)
}

func (d *dossier) decide(step client.Step) (status, feedback string) {
	missing := slices.DeleteFunc(slices.Clone(d.Evidence), func(name string) bool { return d.proved[name] })
	switch {
	case d.Waiver != nil:
		return Waived, fmt.Sprintf("Waived by %s until %s: %s", d.Waiver.Approver, d.Waiver.Expires, d.Waiver.Reason)
	case d.Command == nil:
		return Blocked, "It has no command. Give it one, or a waiver."
	case step.Status != "succeeded" && step.Status != "failed":
		return Blocked, "The run was stopped before this case had ended. Run the plan again."
	case step.Status == "failed" && step.ExitCode == nil:
		return Blocked, "The command could not start: " + step.Error
	case strings.HasPrefix(step.Error, "timed out"):
		return Exhausted, "The command " + step.Error
	case step.Status == "failed":
		return Failed, "The command failed: " + step.Error
	case len(d.refused) > 0:
		return Failed, "The command succeeded, but its evidence was refused: " + strings.Join(d.refused[:min(len(d.refused), 5)], "; ")
	case len(missing) > 0:
		return Failed, fmt.Sprintf("The command succeeded, but left no file with content in %s for %s.", evidenceVariable, strings.Join(missing, ", "))
	}
	return Passed, fmt.Sprintf("The command succeeded, and left %s.", strings.Join(d.Evidence, ", "))
}
