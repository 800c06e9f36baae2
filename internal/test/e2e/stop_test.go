package e2e

import (
	"syscall"
	"testing"
)

type stopReport struct {
	Stopped bool
	Ended   int
}

// startBlockedCommand starts a run whose command never ends. isRunning reports whether its process exists.
func (f *fixture) startBlockedCommand(srv *server) (id string, isRunning func() bool) {
	f.t.Helper()
	reached := f.newBlockingPipe("blocked")
	id = srv.startDraft(`steps: [{id: a, run: [sh, -c, 'echo $$ > pid; read _ < blocked']}]`)
	reached()
	pid := f.readPID("pid")
	return id, func() bool { return syscall.Kill(pid, 0) == nil }
}

func TestStopEndsTheServerAndItsChildren(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	_, isRunning := f.startBlockedCommand(srv)
	f.writeConfig("mistyped: true")
	wantEqual(t, "the report", runJSON[stopReport](f, 0, "stop"), stopReport{Stopped: true})
	wantEqual(t, "the command runs", isRunning(), false)
	wantEqual(t, "the exit code, at which a service is not restarted", srv.wait(), 0)

	_, fault := f.run(2, "stop")
	wantContains(t, fault, "mistyped")
	f.writeConfig("")
	said, _ := f.run(0, "stop")
	wantContains(t, said, "Nothing to stop")
}

func TestStopWithNoServerEndsChildrenAndKeepsResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	blocked, isRunning := f.startBlockedCommand(srv)
	finished := srv.startDraft(`steps: [{id: a, run: [sh, -c, 'touch begun; until [ -e go ]; do sleep 0.02; done; echo whole']}]`)
	pollUntil(t, "the second command runs", func() bool { return f.shell("ls begun 2>/dev/null || true") != "" })
	srv.kill()
	f.write("go", "")
	pollUntil(t, "its result is saved", func() bool { return f.shell("find .. -name '*.result'") != "" })

	wantEqual(t, "the command runs after the crash", isRunning(), true)
	wantEqual(t, "the report", runJSON[stopReport](f, 0, "stop"), stopReport{Ended: 1})
	wantEqual(t, "the command runs after the stop", isRunning(), false)
	wantEqual(t, "the second report", runJSON[stopReport](f, 0, "stop"), stopReport{})

	srv = f.serve()
	wantOutput(t, srv.awaitSettled(finished), `"whole"`)
	wantEqual(t, "the ended command's run", srv.awaitSettled(blocked).Status, "interrupted")
}

func TestStopLeavesAnotherCommandAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	reached := f.newBlockingPipe("blocked")
	f.write("f.yaml", `steps: [{id: a, run: [sh, -c, 'echo $$ > pid; read _ < blocked']}]`)
	f.start("run", "f.yaml")
	reached()
	_, refusal := f.run(1, "stop")
	wantContains(t, refusal, "another errand command is")
	check(t, syscall.Kill(f.readPID("pid"), 0))
}
