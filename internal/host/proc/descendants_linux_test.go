package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"errand/internal/host/keeper"
	"errand/internal/test/testkit/outside"
)

func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// startTime returns what a record holds to tell a process from a later one with the same id.
func startTime(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return keeper.BootID() + "/" + strings.Fields(string(stat))[21]
}

func TestStopEndsDescendants(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("setsid"); err != nil {
		outside.Skip(t, "needs setsid")
	}
	const child = `sh -c 'trap "" TERM; echo $$; exec sleep 60'`
	for by, script := range map[string]string{
		"session":          "(env -i " + child + " &); cat",
		"temporary folder": "(setsid " + child + " &); cat",
		"parent":           "env -i setsid " + child + " & cat",
		"keeper":           "(env -i setsid " + child + " &); cat",
	} {
		t.Run(by, func(t *testing.T) {
			t.Parallel()
			p := start(t, openSupervisor(t, 0), shell(script))
			var pid int
			if _, err := fmt.Fscan(p.Stdout(), &pid); err != nil || !isRunning(pid) {
				t.Fatalf("the child did not start: %v", err)
			}
			p.Stop()
			if isRunning(pid) {
				t.Error("the child survived")
			}
		})
	}
}

func TestLeaderExitEndsTheTree(t *testing.T) {
	t.Parallel()
	p := start(t, openSupervisor(t, 0), shell("sleep 60 & echo $!"))
	var pid int
	_, err := fmt.Sscan(readAll(t, p), &pid)
	if exit := p.Wait(); err != nil || exit.Code != 0 || isRunning(pid) {
		t.Errorf("got %+v, and child %d may be left: %v", exit, pid, err)
	}
}

func TestOpenStopsLeftovers(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		marked bool
		record func(r keeper.Record, pid int)
		ended  bool
	}{
		"crash before the id was recorded": {true, func(keeper.Record, int) {}, true},
		"leader with another environment": {false, func(r keeper.Record, pid int) {
			_ = r.Append(keeper.Record{Leader: pid, StartTime: startTime(pid)})
		}, true},
		"reused id": {false, func(r keeper.Record, pid int) {
			_ = r.Append(keeper.Record{Leader: pid, StartTime: keeper.BootID() + "/1", Keeper: pid, KeeperStartTime: keeper.BootID() + "/1"})
		}, false},
		"empty record": {false, func(r keeper.Record, _ int) { _ = os.Truncate(r.File, 0) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			r, err := newRecord(dir, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", "echo; read line")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			if test.marked {
				cmd.Env = []string{"TMPDIR=" + r.Temp}
			}
			_, _ = cmd.StdinPipe()
			ready, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = cmd.Wait() })
			_, _ = ready.Read(make([]byte, 1))
			test.record(r, cmd.Process.Pid)

			if _, err := Open(dir, 0); err != nil {
				t.Fatal(err)
			}
			if isRunning(cmd.Process.Pid) == test.ended {
				t.Errorf("running is %v", test.ended)
			}
			if left, _ := filepath.Glob(filepath.Join(dir, "*")); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}
