package app

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"errand/internal/agent"
	"errand/internal/agent/echo"
	"errand/internal/channel"
	"errand/internal/channel/webhook"
	"errand/internal/client"
)

func TestMain(m *testing.M) {
	agentKinds["panicking"] = kindOf(func() *echo.Settings { return &echo.Settings{} },
		func(echo.Settings, adapterDeps) agent.Agent { return panickingAgent{} })
	channelKinds["panicking"] = kindOf(webhook.Defaults,
		func(s webhook.Settings, deps adapterDeps) channel.Channel {
			return panickingChannel{webhook.New(s, deps.http, deps.log)}
		})
	goleak.VerifyTestMain(m)
}

type panickingAgent struct{ echo.Agent }

func (panickingAgent) Start(context.Context) error { panic("bug in Start") }

func (panickingAgent) Check(context.Context, agent.CheckOptions) []agent.CheckResult {
	panic("bug in Check")
}

type panickingChannel struct{ channel.Channel }

func (panickingChannel) Probe(context.Context) (string, error) { panic("bug in Probe") }

// logLines is a writer that passes each log record to a channel.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func startApp(t *testing.T, configText string, options Options) *App {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "errand.yaml")
	err := os.WriteFile(file, []byte("data: "+filepath.Join(dir, "data")+"\n"+configText), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if options.Config, err = LoadConfig(file); err != nil {
		t.Fatal(err)
	}
	app, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = app.Close() })
	return app
}

func TestPanicInAgentStartIsLogged(t *testing.T) {
	lines := make(logLines, 100)
	startApp(t, "agents: {bad: {kind: panicking}}\n", Options{Serve: true, Listen: "127.0.0.1:0", Log: slog.NewTextHandler(lines, nil)})
	for line := range lines {
		if strings.Contains(line, "agent=bad") {
			if !strings.Contains(line, "bug in Start") {
				t.Errorf("the log has %q", line)
			}
			return
		}
	}
}

func TestPanicInHealthCheckIsAFinding(t *testing.T) {
	app := startApp(t, `agents: {bad: {kind: panicking}}
channels: {bad: {kind: panicking, agent: bad, secret: whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA, url: "http://127.0.0.1:1/unused"}}
`, Options{Log: slog.DiscardHandler})
	request, err := http.NewRequest(http.MethodPost, app.Address.URL+"/api/checkups", nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+app.Address.Token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var checkup client.Checkup
	if err := json.NewDecoder(response.Body).Decode(&checkup); err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]string{"agent bad": "bug in Check", "channel bad": "crashed"} {
		if !slices.ContainsFunc(checkup.Findings, func(f client.Finding) bool { return f.Part == part && !f.OK && strings.Contains(f.Detail, want) }) {
			t.Errorf("no failed finding for %s in %+v", part, checkup)
		}
	}
}
