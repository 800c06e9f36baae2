package hermes_test

import (
	"context"
	"io/fs"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/hermes"
	"errand/internal/agent/hermes/hermestest"
	"errand/internal/host/proc"
)

type files = map[string]string

// errandSecret is put into the environment, like one of Errand's own secrets.
const errandSecret = "a-secret-of-errands"

func TestMain(m *testing.M) {
	hermestest.Main()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "HERMES_") || strings.HasPrefix(name, "API_SERVER_") {
			os.Unsetenv(name)
		}
	}
	dir, err := os.MkdirTemp("", "hermes")
	if err != nil {
		log.Fatal(err)
	}
	os.Setenv("HERMES_HOME", filepath.Join(dir, "none"))
	os.Setenv("ERRAND_TOKEN", errandSecret)
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(dir)
		os.Exit(code)
	}))
}

var portsTaken atomic.Int32

// sparePort returns a free port below the range that the system assigns to other tests.
func sparePort() string {
	for {
		port := strconv.Itoa(20000 + os.Getpid()%50*200 + int(portsTaken.Add(1)))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			listener.Close()
			return port
		}
	}
}

func portOf(url string) string { return url[strings.LastIndexByte(url, ':')+1:] }

func newAgent(t *testing.T, s *hermes.Settings) *hermes.Agent {
	return newAgentOn(t, s, sparePort())
}

func newAgentOn(t *testing.T, s *hermes.Settings, defaultPort string) *hermes.Agent {
	procs, err := proc.Open(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(procs.Close)
	a := hermes.New(*s, &http.Client{Transport: &http.Transport{}}, procs, slog.New(slog.DiscardHandler))
	port, _ := strconv.Atoi(defaultPort)
	a.SetDefaultPort(port)
	t.Cleanup(a.Close)
	return a
}

func remote(url, api string) *hermes.Settings {
	s := hermes.Defaults()
	s.URL, s.Key, s.API = url, hermestest.Key, api
	return s
}

func local(home hermestest.Home) *hermes.Settings {
	s := hermes.Defaults()
	s.Home, s.Command = string(home), hermestest.Command()
	return s
}

// envFor returns a .env with all the API server settings.
func envFor(port string) string {
	return "API_SERVER_ENABLED=true\nAPI_SERVER_HOST=127.0.0.1\nAPI_SERVER_PORT=" + port + "\nAPI_SERVER_KEY=" + hermestest.Key + "\n"
}

func homeOf(t *testing.T, server *hermestest.Server) hermestest.Home {
	return hermestest.NewHome(t, files{".env": envFor(portOf(server.URL))})
}

func always(reply hermestest.Reply) hermestest.Script {
	return func(hermestest.Request) hermestest.Reply { return reply }
}

func runTurn(ctx context.Context, t *testing.T, a agent.Agent, turn agent.Turn) (*agenttest.Host, error) {
	host := new(agenttest.Host)
	return host, host.RunTurn(ctx, t, a, turn)
}

func ask(t *testing.T, a agent.Agent) (*agenttest.Host, error) {
	return runTurn(t.Context(), t, a, agent.Turn{Key: "a", Prompt: "hello"})
}

func expectEcho(t *testing.T, a agent.Agent) *agenttest.Host {
	t.Helper()
	host, err := ask(t, a)
	if err != nil || host.Text() != "hello" {
		t.Errorf("got %q, %v", host.Text(), err)
	}
	return host
}

// expectError checks that an error has these words and only this mark (or none), and does not contain the
// key.
func expectError(t *testing.T, err, mark error, words ...string) {
	t.Helper()
	agenttest.WantError(t, err, mark, words...)
	if strings.Contains(err.Error(), hermestest.Key) {
		t.Errorf("%q holds the key", err)
	}
}

// snapshot returns the names and contents of all files in a home.
func snapshot(t *testing.T, home hermestest.Home) string {
	var all strings.Builder
	err := fs.WalkDir(os.DirFS(string(home)), ".", func(name string, _ fs.DirEntry, err error) error {
		all.WriteString(name + "\n" + home.Read(name))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
