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
