package e2e

import (
	"net/http"
	"os/exec"
	"testing"

	"errand/internal/client"
)

func TestChildrenOfServeIgnoreNoSignals(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	// A shell or nohup can start serve with these signals ignored. Serve also handles SIGPIPE itself.
	srv := f.awaitServer(f.startCommand(exec.Command("sh", "-c", `trap '' HUP INT QUIT TSTP TTOU; exec "$0" serve --json`, binary)))
	draft := client.Draft{File: "f.yaml", Source: "steps: [{id: a, run: [grep, SigIgn, /proc/self/status]}]"}
	r := decodeBody[client.Run](t, srv.request("POST", "/api/runs?wait=true", toJSON(client.RunRequest{Draft: &draft})), http.StatusCreated)
	wantEqual(t, "the child's status", string(r.Output), `"SigIgn:\t0000000000000000"`)
}
