// Package outside gives tests what lies outside the repository: other people's programs, the shared
// folder beside the checkout, and a network namespace to run those programs in.
//
// A test that asks for something missing is skipped, so that "go test ./..." needs only Go.
// ERRAND_TEST_PROGRAMS names the folder that .ci/install prints, and ERRAND_TEST_SLOW=1 adds the slow
// tests. ERRAND_TEST_NO_SKIP=1 turns a skip into a failure.
package outside

import (
	"os"
	"path/filepath"
	"testing"
)

const (
	programsVariable = "ERRAND_TEST_PROGRAMS"
	slowVariable     = "ERRAND_TEST_SLOW"
	noSkipVariable   = "ERRAND_TEST_NO_SKIP"
)

// NodeModules returns the node_modules folder that has the programs listed in .ci/programs/package.json.
func NodeModules(t testing.TB) string {
	t.Helper()
	return installedPath(t, "programs", "node_modules")
}

// Node returns the path of a Node.js binary that can run the programs in NodeModules.
func Node(t testing.TB) string {
	t.Helper()
	return installedPath(t, "node", "bin", "node")
}

// Gitea returns the path of the Gitea binary. The git that it needs is in the same folder.
func Gitea(t testing.TB) string {
	t.Helper()
	return installedPath(t, "gitea", "bin", "gitea")
}

// LlamaServer returns the path of llama.cpp's server.
func LlamaServer(t testing.TB) string {
	t.Helper()
	return installedPath(t, "llama", "bin", "llama-server")
}

// Shared returns the absolute path of the folder named shared beside the checkout.
func Shared(t testing.TB) string {
	t.Helper()
	shared := filepath.Join(filepath.Dir(moduleRoot(t)), "shared")
	if _, err := os.Stat(shared); err != nil {
		Skip(t, "needs the shared folder beside the checkout: %v", err)
	}
	return shared
}

// Slow skips a test that needs much processor time, unless the slow tests are asked for. It never skips a benchmark.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv(slowVariable) != "1" && !isBenchmark(t) {
		Skip(t, "is slow: set %s=1", slowVariable)
	}
}

// Skip ends a test that this machine cannot run. The test is skipped, or fails if ERRAND_TEST_NO_SKIP is 1.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv(noSkipVariable) == "1" {
		t.Fatalf(noSkipVariable+" forbids skipping: "+format, args...)
	}
	t.Skipf(format, args...)
}

func installedPath(t testing.TB, names ...string) string {
	t.Helper()
	folder := os.Getenv(programsVariable)
	if folder == "" {
		Skip(t, "needs outside programs: set %s=$(bash .ci/install)", programsVariable)
	}
	path := filepath.Join(folder, filepath.Join(names...))
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
		t.Fatalf("%s is not installed: set %s=$(bash .ci/install)", path, programsVariable)
	}
	return path
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("find the checkout: no go.mod above the working directory")
	return ""
}
