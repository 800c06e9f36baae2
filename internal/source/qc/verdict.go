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

// A Verdict is the result of one case. It has the fields of the format's schema and of its documentation.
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
func (v Verdict) needsAction() bool { return v.Status != Passed && v.Status != Waived }

// evaluateCase decides a case and writes its folder. The step is the zero value if the case did not run.
func (x *Execution) evaluateCase(c Case, folder string, step client.Step) (Verdict, error) {
	collected := &collector{Execution: x, Case: c, folder: folder, found: map[string]bool{}}
	if step.Attempts > 0 {
		collected.collectLog(step)
		collected.collectFiles()
	}
	redact := collected.redactor()
	evidence, err := collected.writeEvidence(redact)
	if err != nil {
		return Verdict{}, err
	}
	status, feedback := collected.decide(step)
	v := Verdict{
		CaseID: c.ID, Pass: status == Passed, Status: status, Severity: "none", Feedback: redact(feedback),
		GateFamily: c.Gates[0], Gates: c.Gates, Waiver: c.Waiver, EvidenceRefs: []string{}, Evidence: evidence,
	}
	for _, e := range evidence {
		v.EvidenceRefs = append(v.EvidenceRefs, e.Source)
	}
	if !v.Pass {
		v.Severity, v.RemainingRisk = x.plan.RiskLevel, cmp.Or(c.Risk, "Not shown: "+strings.Join(c.Expected, "; "))
	}
	switch status {
	case Failed:
		v.Failure = v.Feedback
	case Blocked:
		v.Blocker = v.Feedback
	case Exhausted:
		v.Attempts = step.Attempts
	}
	return v, x.out.writeJSON(path.Join(casesFolder, folder, "verdict.json"), v)
}

func (c *collector) decide(step client.Step) (status, feedback string) {
	missing := slices.DeleteFunc(slices.Clone(c.Evidence), func(name string) bool { return c.found[name] })
	switch {
	case c.Waiver != nil:
		return Waived, fmt.Sprintf("Waived by %s until %s: %s", c.Waiver.Approver, c.Waiver.Expires, c.Waiver.Reason)
	case c.Command == nil:
		return Blocked, "It has no command. Give it one, or a waiver."
	case step.Status != "succeeded" && step.Status != "failed":
		return Blocked, "The run was stopped before this case had ended. Run the plan again."
	case step.Status == "failed" && step.ExitCode == nil:
		return Blocked, "The command could not start: " + step.Error
	case strings.HasPrefix(step.Error, "timed out"):
		return Exhausted, "The command " + step.Error
	case step.Status == "failed":
		return Failed, "The command failed: " + step.Error
	case len(c.problems) > 0:
		return Failed, "The command succeeded, but its evidence was refused: " + strings.Join(c.problems[:min(len(c.problems), 5)], "; ")
	case len(missing) > 0:
		return Failed, fmt.Sprintf("The command succeeded, but left no file with content in %s for %s.", evidenceEnvVar, strings.Join(missing, ", "))
	}
	return Passed, fmt.Sprintf("The command succeeded, and left %s.", strings.Join(c.Evidence, ", "))
}
