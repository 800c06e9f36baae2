// Package llama runs the real server of llama.cpp, with two tiny models whose answers show what they were sent.
package llama

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"errand/internal/test/testkit/outside"
)

// ContextSize is how many tokens a model takes. Each byte is one token, and a space is three.
const ContextSize = 1024

// Start runs a server for the rest of a test that is inside outside.Isolate, and returns the URL of its API. Its models
// are named 1 and 2. An answer is the last letter of the system message in upper case, or X, and then the model's name.
func Start(t *testing.T) (url string) {
	t.Helper()
	outside.RequireIsolation(t)
	dir := t.TempDir()
	for _, name := range []byte("12") {
		if err := os.WriteFile(filepath.Join(dir, string(name)+".gguf"), buildModel(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const port = 18080 // The test has its own network.
	cmd := exec.CommandContext(t.Context(), outside.LlamaServer(t), "--models-dir", dir, "--port", strconv.Itoa(port), "--offline",
		"--threads", "1", "--parallel", "1", "--ctx-size", strconv.Itoa(ContextSize), "--log-verbosity", "1")
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, t.Output()
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 10*time.Second // It then ends its children.
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })

	address := fmt.Sprint("127.0.0.1:", port)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			_ = conn.Close()
			return "http://" + address + "/v1"
		}
	}
	t.Fatal("llama-server does not listen")
	return ""
}
