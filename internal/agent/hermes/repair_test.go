//go:build unix

package hermes_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/hermes"
	"errand/internal/agent/hermes/hermestest"
	"errand/internal/config"
)

func expectCalls(t *testing.T, home hermestest.Home, calls ...string) {
	t.Helper()
	if got := strings.TrimSpace(home.Read("calls")); got != strings.Join(calls, "\n") {
		t.Errorf("hermes was run as %q, want %q", got, calls)
	}
}

func TestRepairAddsOnlyMissingSettings(t *testing.T) {
	t.Parallel()
	const before = "# mine\r\nexport API_SERVER_ENABLED=false # for now\r\nnot a setting\r\nNOTE='two\r\nAPI_SERVER_PORT=1 lines'\r\nAPI_SERVER_KEY=short\r\nLAST=1"
	home, port := hermestest.NewHome(t, files{"kept/env": before}), sparePort()
	if err := os.Symlink("kept/env", home.Path(".env")); err != nil || os.Chmod(home.Path(".env"), 0o640) != nil {
		t.Fatal(err)
	}
	a := newAgentOn(t, local(home), port)
	if err := a.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectEcho(t, a)
	a.Close()

	key := home.Env()["API_SERVER_KEY"]
	want := "# mine\r\nexport API_SERVER_ENABLED=true\r\nnot a setting\r\nNOTE='two\r\nAPI_SERVER_PORT=1 lines'\r\nAPI_SERVER_KEY=" + key +
		"\r\nLAST=1\r\nAPI_SERVER_HOST=127.0.0.1\r\nAPI_SERVER_PORT=" + port + "\r\n"
	if info, _ := os.Stat(home.Path(".env")); home.Read("kept/env") != want || len(key) < 32 || info.Mode() != 0o640 {
		t.Errorf("got %q, with mode %v", home.Read("kept/env"), info.Mode())
	}
	if others, _ := filepath.Glob(home.Path("kept/env.*")); len(others) != 1 || home.Read("kept/"+filepath.Base(others[0])) != before {
		t.Errorf("got %q for a backup", others)
	}
	if !home.Running() || strings.Contains(home.Read("environment"), errandSecret) || !strings.Contains(home.Read("environment"), "PATH=") {
		t.Error("the gateway must outlive the agent, with the base environment and no secret of Errand's")
	}
	expectCalls(t, home, "gateway run")
}

func TestADeadGatewayIsStartedByTheNextTurn(t *testing.T) {
	t.Parallel()
	env := envFor(sparePort())
	home := hermestest.NewHome(t, files{".env": env, "gateway.pid": fmt.Sprintf(`{"pid": %d, "start_time": 1}`, 1<<30)})
	a := newAgent(t, local(home))
	for range 2 {
		if stages := agenttest.EventsOf[agent.Stage](expectEcho(t, a)); len(stages) != 1 {
			t.Errorf("got stages %q", stages)
		}
		home.Kill()
	}
	expectCalls(t, home, "gateway run", "gateway run")
	if home.Read(".env") != env {
		t.Errorf("the .env became %q", home.Read(".env"))
	}
}

// runGateway starts a home's gateway as the user would.
func runGateway(t *testing.T, home hermestest.Home) {
	argv := append(hermestest.Command(), "gateway", "run")
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Env: []string{"HERMES_HOME=" + string(home)}, Files: []*os.File{nil, os.Stderr, os.Stderr}})
	if err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = process.Wait() }()
	for !home.Running() {
		time.Sleep(time.Millisecond) // Poll, because the other process sends no signal.
	}
}

func TestARunningGatewayIsRestartedOnlyForAChange(t *testing.T) {
	t.Parallel()
	keyless := hermestest.NewHome(t, files{".env": "API_SERVER_ENABLED=true\n"})
	runGateway(t, keyless)
	expectEcho(t, newAgent(t, local(keyless)))
	expectCalls(t, keyless, "gateway run", "gateway restart")

	stuck := hermestest.NewHome(t, files{".env": envFor(sparePort()), hermestest.Hang: "yes"})
	runGateway(t, stuck)
	s := local(stuck)
	s.StartTimeout = 200 * time.Millisecond
	_, err := ask(t, newAgent(t, s))
	expectError(t, err, agent.ErrNotStarted, "is running, but", "hermes gateway restart")
	expectCalls(t, stuck, "gateway run")
	if !stuck.Running() {
		t.Error("its owner's gateway was ended")
	}
}

func TestConcurrentRepairsStartOneGateway(t *testing.T) {
	t.Parallel()
	home, port := hermestest.NewHome(t, files{".env": "A=1\n"}), sparePort()
	var turns sync.WaitGroup
	for range 2 {
		a := newAgentOn(t, local(home), port)
		for i := range 3 {
			turns.Go(func() {
				if _, err := runTurn(t.Context(), t, a, agent.Turn{Key: fmt.Sprint(i), Prompt: "hi"}); err != nil {
					t.Error(err)
				}
			})
		}
	}
	turns.Wait()
	expectCalls(t, home, "gateway run")
	if backups, _ := filepath.Glob(home.Path(".env.*")); len(backups) != 1 {
		t.Errorf("got backups %q", backups)
	}
}

func startOtherServer(t *testing.T) (port string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("a key was sent to a server that is not Hermes")
		}
		fmt.Fprint(w, `{"status": "ok"}`)
	}))
	t.Cleanup(server.Close)
	return portOf(server.URL)
}

func TestATakenDefaultPortIsAvoided(t *testing.T) {
	t.Parallel()
	home := hermestest.NewHome(t, nil)
	expectEcho(t, newAgentOn(t, local(home), startOtherServer(t)))
	if info, err := os.Stat(home.Path(".env")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the new .env is %v, %v", info, err)
	}
}

func TestWhatRepairLeavesAlone(t *testing.T) {
	t.Parallel()
	other := hermestest.Start(t, hermestest.Options{Key: "some-other-gateways-key"})
	for name, test := range map[string]struct {
		files  files
		change func(*hermes.Settings)
		says   []string
	}{
		"a missing home":    {nil, func(s *hermes.Settings) { s.Home += "/none" }, []string{"no folder", "hermes setup"}},
		"a missing profile": {nil, func(s *hermes.Settings) { s.Profile = "work" }, []string{"hermes profile create work"}},
		"a missing program": {nil, func(s *hermes.Settings) { s.Command = []string{s.Home + "/hermes"} }, []string{"Hermes's program", "install"}},
		"a read-only file": {
			files{".env": "A=1\n"}, func(s *hermes.Settings) { _ = os.Chmod(s.Home+"/.env", 0o400) },
			[]string{".env is read-only", "API_SERVER_ENABLED=true", "API_SERVER_KEY=(16"},
		},
		"a wrong key":         {files{".env": envFor(portOf(other.URL))}, nil, []string{"the key is refused", "gateway.log"}},
		"the agent's own key": {files{".env": envFor(sparePort())}, func(s *hermes.Settings) { s.Key = "another" }, []string{"this agent's key is not"}},
		"a taken port":        {files{".env": envFor(startOtherServer(t))}, nil, []string{"not Hermes", "the port is taken", "API_SERVER_PORT"}},
		"a veto":              {files{"config.yaml": "platforms: {api_server: {enabled: false}}"}, nil, []string{"switched off", "config.yaml"}},
		"repair: false":       {files{".env": envFor(sparePort())}, func(s *hermes.Settings) { s.Repair = false }, []string{"not running; run hermes gateway"}},
		"a remote Hermes":     {nil, func(s *hermes.Settings) { s.URL = "http://127.0.0.1:" + sparePort() }, []string{"check this agent's url"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := hermestest.NewHome(t, test.files)
			write(t, home.Path(".errand-repair.lock"), "")
			s, before := local(home), snapshot(t, home)
			if test.change != nil {
				test.change(s)
			}
			a := newAgent(t, s)
			_, err := ask(t, a)
			expectError(t, err, agent.ErrNotStarted, test.says...)
			if findings := a.Check(t.Context(), agent.CheckOptions{Fix: true}); findings[len(findings)-1].OK || snapshot(t, home) != before {
				t.Errorf("got %v, and the home became %q", findings, snapshot(t, home))
			}
		})
	}
}

func TestAFailedStartIsExplainedAndNotRepeatedAtOnce(t *testing.T) {
	t.Parallel()
	for file, says := range map[string]string{hermestest.Hang: "did not answer within 2s", hermestest.Crash: "exit status 1, saying: bad key [secret]"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			home := hermestest.NewHome(t, files{".env": envFor(sparePort()), file: "starting\nbad key " + hermestest.Key})
			s := local(home)
			if file == hermestest.Hang {
				s.StartTimeout = 2 * time.Second
			}
			a := newAgent(t, s)
			expectError(t, a.Start(t.Context()), nil, says, home.Path("logs/errand-gateway.log"))
			_, err := ask(t, a)
			expectError(t, err, agent.ErrNotStarted, says, "no new repair for")
			expectCalls(t, home, "gateway run")
			if home.Running() {
				t.Error("the gateway was left behind")
			}

			write(t, home.Path(file), "")
			if findings := newAgent(t, local(home)).Check(t.Context(), agent.CheckOptions{Fix: true}); !findings[len(findings)-1].OK {
				t.Errorf("got %v", findings)
			}
			expectEcho(t, a) // a gateway that is up is used at once
		})
	}
}

func TestCheckChangesNothingWithoutFix(t *testing.T) {
	t.Parallel()
	home := hermestest.NewHome(t, files{".env": "A=1\n"})
	a, before := newAgent(t, local(home)), snapshot(t, home)
	for _, step := range []struct {
		fix  bool
		want string
	}{
		{false, "home:true gateway:false "},
		{true, "home:true repair:true repair:true gateway:true key:true api:true "},
		{true, "home:true gateway:true key:true api:true "},
	} {
		var got strings.Builder
		findings := a.Check(t.Context(), agent.CheckOptions{Fix: step.fix})
		for _, finding := range findings {
			fmt.Fprintf(&got, "%s:%v ", finding.Name, finding.OK)
		}
		if got.String() != step.want || step.fix == (snapshot(t, home) == before) || step.fix && strings.Contains(fmt.Sprint(findings), home.Env()["API_SERVER_KEY"]) {
			t.Errorf("fix %v: got %v", step.fix, findings)
		}
	}
}

func TestAProfileGetsAGatewayOfItsOwn(t *testing.T) {
	t.Parallel()
	// The profile is a clone, so the default gateway accepts its key, and answers as the default profile.
	port := sparePort()
	home := hermestest.NewHome(t, files{".env": envFor(port), "profiles/work/.env": "API_SERVER_KEY=" + hermestest.Key, "active_profile": "work"})
	s := local(home)
	s.Profile = "default"
	expectEcho(t, newAgentOn(t, s, port))
	expectEcho(t, newAgentOn(t, local(home), port))
	expectCalls(t, home, "-p default gateway run")
	expectCalls(t, home.Profile("work"), "gateway run")
}

func TestAProfileSharesAMultiplexingGateway(t *testing.T) {
	t.Parallel()
	home := hermestest.NewHome(t, files{"config.yaml": "gateway:\n  multiplex_profiles: true\n", "profiles/work/.env": ""})
	s := local(home)
	s.Profile = "work"
	expectEcho(t, newAgent(t, s))
	expectCalls(t, home, "gateway run")
	expectCalls(t, home.Profile("work"))

	s = remote("http://localhost:"+home.Env()["API_SERVER_PORT"], hermes.Auto)
	s.Profile, s.Key = "work", config.Secret(home.Profile("work").Env()["API_SERVER_KEY"])
	expectEcho(t, newAgent(t, s))
}
