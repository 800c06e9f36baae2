package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"errand/internal/agent/acp/acptest"
)

// binaryVariable names the environment variable with the path of an already built binary. Tests that rerun
// themselves in a network namespace need it.
const binaryVariable = "ERRAND_TEST_BINARY"

// binary is the path of the program under test.
var binary string

func TestMain(m *testing.M) {
	acptest.Main()
	// These tests mostly wait, so more of them can run at once than there are cores. A flag overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0))))
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	if binary = os.Getenv(binaryVariable); binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "errand-e2e")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "errand.exe")
	args := []string{"build", "-o", binary}
	if raceDetector {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "errand")...).CombinedOutput(); err != nil {
		fmt.Printf("build errand: %v\n%s", err, output)
		return 1
	}
	os.Setenv(binaryVariable, binary)
	return m.Run()
}
