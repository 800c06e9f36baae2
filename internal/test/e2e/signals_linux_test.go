package e2e

import (
	"net/http"
	"os/exec"
	"testing"

	"errand/internal/client"
)

func TestChildrenOfServeIgnoreNoSignals(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	// Besides SIGPIPE, which serve handles itself, a shell or nohup can pass these on as ignored.
	srv := s.served(s.launch(exec.Command("sh", "-c", `trap '' HUP INT QUIT TSTP TTOU; exec "$0" serve --json`, binary)))
	draft := client.Draft{File: "f.yaml", Source: "steps: [{id: a, run: [grep, SigIgn, /proc/self/status]}]"}
	r := bodyOf[client.Run](t, srv.request("POST", "/api/runs?wait=true", inline(client.RunRequest{Draft: &draft})), http.StatusCreated)
	wantEqual(t, "the child's status", string(r.Output), `"SigIgn:\t0000000000000000"`)
}
