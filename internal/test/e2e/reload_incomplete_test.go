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
		problem = s.report().ConfigProblem
		return problem != ""
	})
	return problem
}

func TestAnEmptiedConfigIsRefused(t *testing.T) {
	t.Parallel()
	const config = "agents: {mine: {kind: echo}}\n"
	s := newSite(t, config)
	srv := s.serve()
	for _, text := range []string{"", " \n\n", "# Errand's con"} {
		check(t, os.WriteFile(filepath.Join(s.dir, "errand.yaml"), []byte(text), 0o600))
		contains(t, srv.awaitConfigProblem(), "refused", "has no settings")
		contains(t, inline(srv.report().Agents), "mine")
		s.configure(config)
		srv.awaitHealth("ok")
	}
}

func TestAnEditThatNeedsARestartIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	srv := s.serve()
	s.configure("max_processes: 3\nhosts: [errand.example]\n")
	const want = "restart Errand to apply the new hosts, max_processes"
	contains(t, srv.awaitConfigProblem(), want)
	stdout, _ := s.errand(0, "status")
	contains(t, stdout, want)
	stdout, _ = s.errand(1, "doctor")
	contains(t, stdout, want)

	s.configure("")
	srv.awaitHealth("ok")
}
