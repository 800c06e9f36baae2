//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
)

func TestEndedChildIsInterrupted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config string
		end    func(*fixture, *server)
	}{
		"the handover is over": {"handover: 100ms\n", func(f *fixture, srv *server) {
			srv.terminate()
			f.awaitNoChildren()
		}},
		"Ctrl-C": {"", func(f *fixture, srv *server) {
			srv.signal(os.Interrupt)
			wantEqual(f.t, "exit code", srv.wait(), 0)
			wantEqual(f.t, "children", len(f.children()), 0)
		}},
		"a second Ctrl-C": {"handover: 1h\n", func(f *fixture, srv *server) {
			srv.signal(os.Interrupt)
			srv.awaitOutput(srv.stderr, "shutting down")
			srv.signal(os.Interrupt)
			wantEqual(f.t, "exit code", srv.wait(), -1)
			f.awaitNoChildren()
		}},
		"its keeper is killed": {"", func(f *fixture, srv *server) {
			srv.kill()
			f.signalKeepers(syscall.SIGKILL)
			f.run(0, "runs") // The loss must still be known after this command has cleared the record away.
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEveryChild(t, func(t *testing.T, newChild heldChildFunc) {
				child := newChild(t, c.config, "one,", "two.")
				srv := child.serve()
				id, _ := child.start(srv, "")
				c.end(child.fixture, srv)

				srv = child.serve()
				wantEqual(t, "status", srv.awaitSettled(id).Status, "interrupted")
				wantEqual(t, "starts", child.starts(), 1)
				child.awaitNoChildren()
			})
		})
	}
}

func TestCancelWithNoServer(t *testing.T) {
	t.Parallel()
	onEveryChild(t, func(t *testing.T, newChild heldChildFunc) {
		child := newChild(t, "handover: 1h\n", "one,", "two.")
		srv := child.serve()
		id, _ := child.start(srv, "")
		srv.kill()
		wantEqual(t, "status", runJSON[client.Run](child.fixture, 0, "cancel", id).Status, "cancelled")
		child.awaitNoChildren()
		wantEqual(t, "records", len(keeperRecords(child.dataDir())), 0)
	})
}

func TestTimeoutHoldsAfterARestart(t *testing.T) {
	t.Parallel()
	onEveryChild(t, func(t *testing.T, newChild heldChildFunc) {
		child := newChild(t, "", "one,", "two.")
		srv := child.serve()
		id, _ := child.start(srv, "timeout: 2s")
		srv = child.killAndRestart(srv)
		wantContains(t, srv.awaitSettled(id).Error, "timed out after 2s")
		wantEqual(t, "starts", child.starts(), 1)
	})
}

// The backup shows the step as running. It has ended by the time of the restore, so no keeper has it.
func TestRestoreDoesNotRunAStepTwice(t *testing.T) {
	t.Parallel()
	onEveryChild(t, func(t *testing.T, newChild heldChildFunc) {
		child := newChild(t, "", "one,", "two.")
		srv := child.serve()
		id, pass := child.start(srv, "")
		child.run(0, "backup", "../copy.zip")
		pass()
		srv.awaitReply(id)
		srv.terminate()
		files, err := filepath.Glob(filepath.Join(child.dataDir(), store.FileName+"*"))
		check(t, err)
		for _, file := range files {
			check(t, os.Remove(file))
		}
		child.run(0, "restore", "../copy.zip")

		srv = child.serve()
		wantEqual(t, "status", srv.awaitSettled(id).Status, "interrupted")
		wantEqual(t, "starts", child.starts(), 1)
		wantEqual(t, "restarts in the trace", srv.countEvents(id, trace.StepRecovered), 0)
	})
}
