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

const caseVariable = "OUTSIDE_TEST_PART"

// TestFailuresAndSkipsAreReported runs each case in a child process, because a test cannot check its own failure.
func TestFailuresAndSkipsAreReported(t *testing.T) {
	t.Parallel()
	isolated := func(inner func(*testing.T)) func(*testing.T) {
		return func(t *testing.T) {
			if Isolate(t) {
				inner(t)
			}
		}
	}
	needsNode := func(t *testing.T) { Node(t) }
	cases := map[string]struct {
		run              func(*testing.T)
		env              string
		result, wantText string
	}{
		"inner failure":  {isolated(func(t *testing.T) { t.Error("it broke") }), "", "FAIL", "it broke"},
		"inner exit":     {isolated(func(*testing.T) { os.Exit(0) }), "", "FAIL", "did not run"},
		"inner skip":     {isolated(needsNode), "", "SKIP", ".ci/install"},
		"not isolated":   {func(t *testing.T) { RequireIsolation(t) }, "", "FAIL", "not isolated"},
		"forbidden skip": {needsNode, noSkipVariable + "=1", "FAIL", "forbids skipping"},
		"wrong folder":   {needsNode, programsVariable + "=" + filepath.Join(t.TempDir(), "none"), "FAIL", "not installed"},
	}
	if name := os.Getenv(caseVariable); name != "" {
		cases[name].run(t)
		return
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^TestFailuresAndSkipsAreReported$")
			cmd.Env = append(strings.Fields(c.env), caseVariable+"="+name)
			printed, _ := cmd.CombinedOutput()
			output := string(printed)
			if strings.Contains(output, "needs a network namespace") || strings.Contains(output, "needs the right") {
				Skip(t, "%s", output)
			}
			if !strings.Contains(output, "\n--- "+c.result+": TestFailuresAndSkipsAreReported") || !strings.Contains(output, c.wantText) {
				t.Errorf("want %s and %q, got:\n%s", c.result, c.wantText, output)
			}
		})
	}
}
