package e2e

import "testing"

func TestQCCollectsEvidenceFromASandbox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "agents: {coder: {kind: command, command: [cat], dir: project}}")
	f.write("private.txt", "private")
	plan := qcPlan(qcScript("writes", qcWriteEvidence), qcScript("reads", qcWriteEvidence+`; cat "$1"`, f.dir+"/private.txt"))
	f.write("project/plan.yaml", plan)
	stdout, _ := f.run(1, "qc", "run", "project/plan.yaml")
	wantContains(t, stdout, "1 passed, 1 failed")

	// No agent can write this plan's folder, so its commands are not confined.
	f.write("plan.yaml", plan)
	stdout, _ = f.run(0, "qc", "run", "plan.yaml")
	wantContains(t, stdout, "2 passed")
}
