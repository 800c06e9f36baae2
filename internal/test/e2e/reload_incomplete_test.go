package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// awaitConfigProblem waits until the status reports a config problem, and returns it.
func (s *server) awaitConfigProblem() (problem string) {
	s.t.Helper()
	pollUntil(s.t, "the status shows a config problem", func() bool {
		problem = s.status().ConfigProblem
		return problem != ""
	})
	return problem
}

func TestAnEmptiedConfigIsRefused(t *testing.T) {
	t.Parallel()
	const config = "agents: {mine: {kind: echo}}\n"
	f := newFixture(t, config)
	srv := f.serve()
	for _, text := range []string{"", " \n\n", "# Errand's con"} {
		check(t, os.WriteFile(filepath.Join(f.dir, "errand.yaml"), []byte(text), 0o600))
		wantContains(t, srv.awaitConfigProblem(), "refused", "has no settings")
		wantContains(t, toJSON(srv.status().Agents), "mine")
		f.writeConfig(config)
		srv.awaitHealth("ok")
	}
}

func TestAnEditThatNeedsARestartIsReported(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	f.writeConfig("max_processes: 3\nhosts: [errand.example]\n")
	const want = "restart Errand to apply the new hosts, max_processes"
	wantContains(t, srv.awaitConfigProblem(), want)
	stdout, _ := f.run(0, "status")
	wantContains(t, stdout, want)
	stdout, _ = f.run(1, "doctor")
	wantContains(t, stdout, want)

	f.writeConfig("")
	srv.awaitHealth("ok")
}
