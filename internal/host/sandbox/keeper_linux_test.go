package sandbox_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"errand/internal/host/keeper"
	"errand/internal/host/proc"
)

// TestChildCannotReachItsKeeper also runs each probe with the sandbox off, to show that the probe can succeed.
func TestChildCannotReachItsKeeper(t *testing.T) {
	for _, m := range modes {
		for _, p := range []struct {
			name, script string
			// needsRoot means that a keeper refuses this to any other user, even without a sandbox.
			needsRoot bool
		}{
			{"connect", `"$SELF" client unix "$socket"`, false},
			{"signal", `kill -0 "$keeper"`, false},
			{"trace", `"$SELF" client trace "$keeper"`, true},
			{"open its descriptors", `readlink "/proc/$keeper/fd/3"`, true},
		} {
			if m == off && p.needsRoot && os.Geteuid() != 0 {
				continue
			}
			t.Run(m.String()+"/"+p.name, func(t *testing.T) {
				f := newFixture(t, m)
				process, err := f.start(f.policy(), "read keeper socket; echo trying; "+p.script)
				must(t, err)
				sockets, _ := filepath.Glob(f.root + "/data/processes/*.sock")
				if len(sockets) != 1 {
					t.Fatalf("the sockets are %v", sockets)
				}
				_, err = fmt.Fprintln(process.Stdin(), keeper.ReadRecord(strings.TrimSuffix(sockets[0], ".sock")).Keeper, sockets[0])
				must(t, err)
				printed, err := io.ReadAll(process.Stdout())
				must(t, err)
				if exit := process.Wait(); !strings.HasPrefix(string(printed), "trying") || (exit.Code == 0) != (m == off) {
					t.Errorf("it ended with %q, and printed: %s", exit.Status, printed)
				}
			})
		}
	}
}

func TestChildInheritsNoDescriptorOfItsKeeper(t *testing.T) {
	// Errand's own parent can leave a descriptor open too. This one is above those that a keeper is given.
	inherited, err := unix.FcntlInt(os.Stdin.Fd(), unix.F_DUPFD, 100)
	must(t, err)
	defer unix.Close(inherited)

	check := func(t *testing.T, f *fixture) {
		listener, err := f.procs.Listen()
		must(t, err)
		defer listener.Close()
		const want = "0\n1\n2\n3\n" // the last is the folder that ls reads
		if got, _ := f.run(f.policy(), "exec ls /proc/self/fd"); got != want {
			t.Errorf("its descriptors are %q", got)
		}
	}
	for _, m := range modes {
		t.Run(m.String(), func(t *testing.T) { check(t, newFixture(t, m)) })
	}
	t.Run("private network", func(t *testing.T) {
		f := newFixture(t, namespaces)
		f.config.Sandbox.Network = []string{"example.com"}
		check(t, f)
	})
}

// Many agents are started by a launcher, which ends at once. The agent itself must still get time to remove its locks.
func TestWhatALauncherStartedCanCleanUp(t *testing.T) {
	const agent = `sh -c 'trap "sleep 0.1; rm lock; exit" TERM; : >lock; echo ready; while :; do sleep 0.05; done' &`
	for _, m := range modes {
		for _, c := range []struct {
			name, launcher, status string
			end                    func(*proc.Process) proc.Exit
		}{
			{"stopped", "wait", "signal: terminated", (*proc.Process).Stop},
			{"exits", "read line || exit 3", "exit status 3", func(p *proc.Process) proc.Exit { _ = p.Stdin().Close(); return p.Wait() }},
		} {
			t.Run(m.String()+"/"+c.name, func(t *testing.T) {
				f := newFixture(t, m)
				process, err := f.start(f.policy(), agent+c.launcher)
				must(t, err)
				_, err = fmt.Fscanln(process.Stdout(), new(string))
				must(t, err)
				exit := c.end(process)
				if _, err := os.Stat(f.dir + "/lock"); err == nil || exit.Status != c.status {
					t.Errorf("it ended with %q; the lock is left: %v", exit.Status, err == nil)
				}
			})
		}
	}
}

func TestALeftoverThatIgnoresSIGTERMIsKilled(t *testing.T) {
	f := newFixture(t, namespaces)
	f.mustRun(f.policy(), `trap "" TERM; exec 9>held; flock 9; env -i setsid sleep 60 &`)
	f.mustRun(f.policy(), "flock -n held true")
}
