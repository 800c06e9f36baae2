package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/host/sandbox/helper"
	"errand/internal/test/testkit/outside"
)

// TestMain also lets scripts use the test binary as a network client.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "client" {
		goleak.VerifyTestMain(m)
	}
	if err := runClient(os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runClient(mode, address string) error {
	if mode == "trace" {
		pid, _ := strconv.Atoi(address)
		return unix.PtraceSeize(pid) // this does not stop the process, and ends with the client
	}
	if mode != "proxy" {
		conn, err := net.Dial(mode, address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	// Go's usual client would not send loopback traffic to the proxy.
	proxy, err := url.Parse(os.Getenv("HTTP_PROXY"))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	fmt.Print(response.StatusCode, " ")
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

// A mode is a tier with a version of Landlock. The zero mode has the sandbox off.
type mode struct {
	tier sandbox.Tier
	abi  int
}

const newestABI = 100

var (
	namespaces = mode{sandbox.Namespaces, newestABI}
	landlock   = mode{sandbox.Landlock, newestABI}
	off        = mode{}
	modes      = []mode{namespaces, landlock, {sandbox.Landlock, helper.MinABI}, off}
)

func (m mode) String() string {
	switch {
	case m == off:
		return "off"
	case m.abi < newestABI:
		return "oldest " + string(m.tier)
	}
	return string(m.tier)
}

// A fixture is a home, a workspace and a data directory, all with dummy files, and one agent called "coder".
type fixture struct {
	testing.TB
	root, dir string
	config    *config.Config
	options   sandbox.Options
	manager   *sandbox.Manager
	procs     *proc.Supervisor
	env       map[string]string
}

func newFixture(t testing.TB, m mode) *fixture {
	t.Helper()
	root, err := os.MkdirTemp("", "sandbox") // t.TempDir is too long for a socket's path
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	self, err := os.Executable()
	must(t, err)

	f := &fixture{TB: t, root: root, dir: root + "/ws/work/mine"}
	f.config = &config.Config{
		File: root + "/ws/errand.yaml", Workspace: root + "/ws", Data: root + "/data", Sandbox: &config.Sandbox{Off: m == off},
		Agents: map[string]*config.Agent{"coder": {Preset: "dummy", Dir: root + "/ws/work/" + config.ConversationPlaceholder}},
	}
	f.options = sandbox.Options{
		Secrets: []string{f.config.Data, f.config.File, root + "/ws/errand.yml", root + "/ws/.env"}, Agents: []string{"coder"},
	}
	f.env = map[string]string{
		"HOME": root + "/home", "PATH": root + "/home/.nvm/v22/bin:/usr/bin:/bin", "SSH_AUTH_SOCK": root + "/run/ssh",
		"ROOT": root, "SELF": self, "ERRAND_PID": strconv.Itoa(os.Getpid()),
	}
	for _, name := range []string{
		"ws/errand.yaml", "ws/.env", "ws/work/other/file", "ws/work/mine/.git/config", "ws/work/mine/.git/hooks/old",
		"data/token", "data/backups/old", "data/files/mine/photo", "data/files/other/photo", "run/file", "extra/file",
		"home/.ssh/key", "home/.profile", "home/.cargo/credentials", "home/.nvm/v22/bin/tool", "home/.nvm/v22/lib/library",
		"home/.dummy/settings.json", "home/.dummy/login.json", "home/.dummy/history",
	} {
		f.write(name, "# dummy\n")
	}

	state := config.PresetState{Settings: []string{".dummy/settings.json"}, Logins: []string{".dummy/login.json"}, ProjectSettings: []string{".dummy/project.json"}}
	presets := map[string]config.Preset{"dummy": {State: state}, "nested": {State: config.PresetState{HasOwnSandbox: true, Locks: []string{".nested/lock"}}}}
	f.manager = sandbox.New(f.config.Data, presets, slog.New(slog.DiscardHandler))
	if m != off {
		if err := f.manager.Force(m.tier, m.abi); err != nil {
			outside.Skip(t, "this machine lacks the tier: %v", err)
		}
	}
	f.procs, err = proc.Open(root+"/data/processes", 4)
	must(t, err)
	t.Cleanup(f.procs.Close)
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.Helper()
	path := filepath.Join(f.root, name)
	must(f, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)))
}

// overlap makes the agent work in the folder that holds the config.
func (f *fixture) overlap() {
	f.dir, f.config.Agents["coder"].Dir = f.config.Workspace, f.config.Workspace
}

func (f *fixture) policy() *sandbox.Policy {
	f.Helper()
	f.manager.Configure(f.config, f.options)
	policy, err := f.manager.ForAgent("coder", f.dir, nil)
	must(f, err)
	return policy.WithProgram([]string{f.env["SELF"]}).WithAttachments(f.root + "/data/files/mine")
}

func (f *fixture) start(policy *sandbox.Policy, script string) (*proc.Process, error) {
	return f.procs.Start(f.Context(), proc.Spec{Argv: []string{"/bin/sh", "-ec", "exec 2>&1; " + script}, Dir: f.dir, Env: f.env, Sandbox: policy})
}

// run returns what a script prints, and whether it succeeds.
func (f *fixture) run(policy *sandbox.Policy, script string) (output string, ok bool) {
	f.Helper()
	process, err := f.start(policy, script)
	must(f, err)
	printed, err := io.ReadAll(process.Stdout())
	must(f, err)
	return string(printed), process.Wait().Code == 0
}

func (f *fixture) mustRun(policy *sandbox.Policy, script string) {
	f.Helper()
	if output, ok := f.run(policy, script); !ok {
		f.Fatalf("%s\nfailed: %s", script, output)
	}
}
