package outside

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestIsolateLeavesOnlyAWorkingLoopback(t *testing.T) {
	t.Parallel()
	t.Run("a name (with) [regexp] marks+", func(t *testing.T) {
		if !Isolate(t) {
			if checkIsolation() == nil {
				t.Error("the first process counts as isolated")
			}
			return
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
	})
}

const partVariable = "OUTSIDE_TEST_PART"

// TestEndings starts itself again to play each part, since a test that fails cannot check its own failure.
func TestEndings(t *testing.T) {
	t.Parallel()
	isolated := func(inner func(*testing.T)) func(*testing.T) {
		return func(t *testing.T) {
			if Isolate(t) {
				inner(t)
			}
		}
	}
	needsNode := func(t *testing.T) { Node(t) }
	parts := map[string]struct {
		play         func(*testing.T)
		env          string
		result, says string
	}{
		"inner failure":  {isolated(func(t *testing.T) { t.Error("it broke") }), "", "FAIL", "it broke"},
		"inner exit":     {isolated(func(*testing.T) { os.Exit(0) }), "", "FAIL", "did not run"},
		"inner skip":     {isolated(needsNode), "", "SKIP", ".ci/install"},
		"not isolated":   {func(t *testing.T) { RequireIsolation(t) }, "", "FAIL", "not isolated"},
		"forbidden skip": {needsNode, noSkipVariable + "=1", "FAIL", "forbids skipping"},
		"wrong folder":   {needsNode, programsVariable + "=" + filepath.Join(t.TempDir(), "none"), "FAIL", "not installed"},
	}
	if name := os.Getenv(partVariable); name != "" {
		parts[name].play(t)
		return
	}
	for name, part := range parts {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^TestEndings$")
			cmd.Env = append(strings.Fields(part.env), partVariable+"="+name)
			printed, _ := cmd.CombinedOutput()
			output := string(printed)
			if strings.Contains(output, "needs a network namespace") || strings.Contains(output, "needs the right") {
				Skip(t, "%s", output)
			}
			if !strings.Contains(output, "\n--- "+part.result+": TestEndings") || !strings.Contains(output, part.says) {
				t.Errorf("want %s and %q, got:\n%s", part.result, part.says, output)
			}
		})
	}
}
