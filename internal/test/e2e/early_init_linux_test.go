package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// TestKeeperAndSandboxTakeOverEarly guards the start time and memory of each child's keeper and sandbox helper.
// Both take over from an init function, and a new import can move that behind the packages that are slow to start.
func TestKeeperAndSandboxTakeOverEarly(t *testing.T) {
	t.Parallel()
	// The early packages allocate about 250 kB, and all packages about 4 MB.
	const maxAllocated = 512 << 10
	heavy := []string{"net", "net/http", "regexp", "crypto/tls", "modernc.org/libc", "errand/internal/config"}

	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	for _, args := range [][]string{{"errand-keeper"}, {"errand-sandbox", "3"}} {
		// Each finds no plan on its connection, and exits.
		cmd := &exec.Cmd{Path: binary, Args: args, Env: []string{"GODEBUG=inittrace=1"}, ExtraFiles: []*os.File{null, null, null, null}}
		trace, _ := cmd.CombinedOutput()
		allocated := 0
		for _, match := range regexp.MustCompile(`(?m)^init \S+ @.*, (\d+) bytes`).FindAllSubmatch(trace, -1) {
			size, _ := strconv.Atoi(string(match[1]))
			allocated += size
		}
		if allocated == 0 || allocated > maxAllocated {
			t.Errorf("%s: the packages before it allocate %d bytes:\n%s", args[0], allocated, trace)
		}
		for _, name := range heavy {
			if strings.Contains(string(trace), "init "+name+" @") {
				t.Errorf("%s takes over after package %s; remove the import that delays it", args[0], name)
			}
		}
	}
}
