package outside

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// isolatedVariable holds the name of the test that a process was started for.
const isolatedVariable = "ERRAND_TEST_ISOLATED"

// Isolate runs the calling test or benchmark again, alone, in a network namespace that has only loopback.
// It returns true there. In the first process it returns false once that run has ended, having
// passed on its output and its result:
//
//	if !outside.Isolate(t) {
//		return
//	}
//
// Whatever precedes the call runs in both processes, so servers are started after it.
func Isolate(t testing.TB) bool {
	t.Helper()
	if name := os.Getenv(isolatedVariable); name != "" {
		if !strings.HasPrefix(t.Name()+"/", name+"/") {
			t.Fatalf("isolate %s: this process was started for %s", t.Name(), name)
		}
		if err := raiseLoopback(); err != nil {
			Skip(t, "needs the right to bring loopback up: %v", err)
		}
		RequireIsolation(t)
		return true
	}

	output, err := runInNamespace(rerunCommand(t))
	reported := func(result string) bool {
		return bytes.Contains(output, fmt.Appendf(nil, "--- %s: %s (", result, t.Name()))
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		Skip(t, "needs a network namespace: %v", err)
	case err != nil:
		t.Fatalf("in its network namespace: %v\n%s", err, output)
	case isBenchmark(t):
		fmt.Printf("%s", output)
		t.SkipNow() // This process has measured nothing.
	case reported("SKIP"):
		Skip(t, "in its network namespace:\n%s", output)
	case !reported("PASS"):
		t.Fatalf("the test did not run in its network namespace:\n%s", output)
	}
	t.Logf("in its network namespace:\n%s", output)
	return false
}

// RequireIsolation fails a test that is not inside Isolate, or that has any interface but loopback.
func RequireIsolation(t testing.TB) {
	t.Helper()
	if err := checkIsolation(); err != nil {
		t.Fatal(err)
	}
}

func checkIsolation() error {
	if os.Getenv(isolatedVariable) == "" {
		return errors.New("the test is not isolated: begin it with outside.Isolate")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return fmt.Errorf("list network interfaces: %w", err)
	}
	for _, found := range interfaces {
		// If the kernel has tunnel modules, every namespace gets their devices. Those devices are down and
		// not connected.
		if found.Flags&net.FlagUp != 0 && found.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the test is not isolated: interface %s is up", found.Name)
		}
	}
	return nil
}

func isBenchmark(t testing.TB) bool {
	_, is := t.(*testing.B)
	return is
}

// rerunCommand returns a command that runs only the test t.
func rerunCommand(t testing.TB) *exec.Cmd {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	cmd := exec.Command(binary, "-test.v", "-test.run="+strings.Join(levels, "/"))
	if isBenchmark(t) {
		cmd.Args = []string{binary, "-test.run=^$", "-test.bench=" + strings.Join(levels, "/"), "-test.benchtime=" + flag.Lookup("test.benchtime").Value.String()}
	} else if deadline, ok := t.(*testing.T).Deadline(); ok {
		// The inner test must time out first, so that the output shows its stacks.
		cmd.Args = append(cmd.Args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	cmd.Env = append(os.Environ(), isolatedVariable+"="+t.Name())
	cmd.WaitDelay = 5 * time.Second // A leftover process may keep the output open.
	return cmd
}
