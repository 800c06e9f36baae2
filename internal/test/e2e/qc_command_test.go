package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"errand/internal/client"
	"errand/internal/source/qc"
)

// qcPlan returns a plan with one case for each argument. An argument holds the case's id and any optional
// keys.
func qcPlan(cases ...string) string {
	var plan strings.Builder
	plan.WriteString("schema_version: 0.4.0\nid: shop\nproject_profiles: [agent-runtime-cli]\nrisk_level: low\nrequired_gates: [unit]\n" +
		"evidence_policy: Masked.\npass_env: [SHOP_COLOUR, SHOP_URL]\ncases:\n")
	for _, c := range cases {
		fmt.Fprintf(&plan, "  - {project_profile: agent-runtime-cli, target: t, steps: [s], expected: [e], required_evidence: [proof], %s}\n", c)
	}
	return plan.String()
}

func qcScript(id, script string, args ...string) string {
	return fmt.Sprintf("id: %q, command: %s", id, toJSON(append([]string{"sh", "-c", script, "sh"}, args...)))
}

func qcStatuses(report qc.Report) string {
	var statuses []string
	for _, v := range report.Verdicts {
		statuses = append(statuses, v.Status)
	}
	return strings.Join(statuses, " ")
}

const qcWriteEvidence = `echo yes > "$QC_EVIDENCE_DIR/proof.txt"`

func TestQCJudgesEachCaseByItsCommandAndItsEvidence(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	waived := "id: excused, command: [touch, ran], waiver: {approver: ops, reason: r, scope: s, expires: 2999-01-01}"
	f.write("plan.yaml", qcPlan(
		qcScript("fails", qcWriteEvidence+"; echo password=hunter22 >&2; exit 3"), qcScript("../../passes", qcWriteEvidence), qcScript("claims", "true"),
		"id: slow, command: [sleep, 600], timeout: 50ms", "id: absent, command: [no-such-program]", "id: manual", waived))
	_, progress := f.run(0, "qc", "check", "plan.yaml")
	wantContains(t, progress, "plan.yaml:3:20: warning: agent-runtime-cli calls for gates that required_gates lacks: static, contract-protocol, runtime-e2e")

	stdout, progress := f.run(1, "qc", "run", "plan.yaml")
	wantContains(t, progress, "passes: ", "password=[secret]")
	wantContains(t, stdout, "1 passed, 1 waived, 2 blocked, 1 exhausted, 2 failed. The report is qc-results/report.md")
	wantContains(t, f.read("qc-results/report.md"), "| ../../passes | passed |", "| fails | failed |", "| slow | exhausted |", "(cases/passes/evidence/proof.txt)")
	wantContains(t, f.read("qc-results/cases/fails/command.log"), "exit code: 3", "standard error\npassword=[secret]")
	left, _ := filepath.Glob(filepath.Join(f.dir, "..", "errand-qc-*"))
	ran, _ := filepath.Glob(filepath.Join(f.dir, "ran"))
	wantEqual(t, "raw evidence left, and traces of the waived case", len(left)+len(ran), 0)

	f.write("plan.yaml", qcPlan(qcScript("fails", qcWriteEvidence), waived))
	wantEqual(t, "after the fix", qcStatuses(runJSON[qc.Report](f, 0, "qc", "run", "plan.yaml")), "passed waived")
	f.write("plan.yaml", qcPlan(qcScript("fails", "true")))
	wantEqual(t, "with only earlier evidence", qcStatuses(runJSON[qc.Report](f, 1, "qc", "run", "plan.yaml")), "failed")
	f.write("plan.yaml", qcPlan("id: manual"))
	wantEqual(t, "with nothing to run", qcStatuses(runJSON[qc.Report](f, 1, "qc", "run", "plan.yaml")), "blocked")

	f.write("plan.yaml", qcPlan("id: a, command: make"))
	for _, command := range []string{"check", "run"} {
		_, faults := f.run(2, "qc", command, "plan.yaml")
		wantContains(t, faults, "plan.yaml:9:", "command must be a list")
	}
}

func TestQCGivesACommandItsArgumentsAndAFixedEnvironment(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.env = append(f.env, "TZ=Asia/Tokyo", "LC_ALL=C", "SSH_AUTH_SOCK=/nowhere", "SHOP_API_KEY=opensesame", "SHOP_OTHER=1",
		"HTTPS_PROXY=http://me:letmein@proxy.invalid", "SHOP_URL=db://me:swordfish@db.invalid")
	f.serve()
	f.env = append(f.env, "SHOP_COLOUR={{ red }}")
	odd := []string{"{{ input }}", "{{{", "${HOME} $(id) *", "", "null", "007", "a\nb\t\"'\\", "<重启 😀>\u2028"}
	f.write("kept", "opensesame "+token)
	f.write("plans/plan.yaml", qcPlan(qcScript("a", `printf '%s|' "$@" > args; env > env; cp ../kept "$QC_EVIDENCE_DIR/proof"`, odd...)))
	f.run(0, "qc", "run", "plans/plan.yaml", "--out", "out")

	wantEqual(t, "arguments", f.read("plans/args"), strings.Join(odd, "|")+"|")
	env := "\n" + f.read("plans/env")
	wantContains(t, env, "\nTZ=UTC\n", "\nLC_ALL=C.UTF-8\n", "\nSSH_AUTH_SOCK=\n", "\nHTTPS_PROXY=\n", "\nSHOP_URL=\n", "\nSHOP_COLOUR={{ red }}\n")
	wantEqual(t, "other variables are passed on", strings.Contains(env, "SHOP_API_KEY") || strings.Contains(env, "SHOP_OTHER"), false)
	wantEqual(t, "evidence", f.read("out/cases/a/evidence/proof"), "[secret] [secret]")
}

func TestStoppedQCRunBlocksUnfinishedCases(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		f := newFixture(t, "")
		f.write("plan.yaml", qcPlan(qcScript("first", qcWriteEvidence), qcScript("hangs", qcWriteEvidence+"; sleep 600"), qcScript("last", qcWriteEvidence)))
		p := f.start("qc", "run", "plan.yaml")
		p.awaitOutput(p.stderr, "hangs: ")
		p.signal(signal)
		wantEqual(t, "exit code", p.wait(), 1)
		wantContains(t, p.stdout.String(), "1 passed, 2 blocked.")
		wantEqual(t, "the run", runJSON[client.Page[client.Run]](f, 0, "runs").Items[0].Status, "cancelled")
	}
}
