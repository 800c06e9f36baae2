package hermes_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/hermes"
	"errand/internal/agent/hermes/hermestest"
)

// The tests that set variables are not parallel.

func unconfigured() *hermes.Settings {
	s := hermes.Defaults()
	s.Repair = false
	return s
}

func TestSettingsResolveAsInHermes(t *testing.T) {
	port, dead := portOf(hermestest.Start(t, hermestest.Options{}).URL), sparePort()
	const key = hermestest.Key
	for name, test := range map[string]struct{ files, variables files }{
		".env first": {
			files{".env": "\uFEFFAPI_SERVER_HOST=0.0.0.0\nexport API_SERVER_PORT=" + port + " # here\nAPI_SERVER_KEY=\"" + key + "\"\n"},
			files{"API_SERVER_PORT": dead, "API_SERVER_KEY": "wrong"},
		},
		"then the environment": {
			files{"config.yaml": "gateway: {api_server: {port: " + dead + ", key: wrong}}"},
			files{"API_SERVER_PORT": port, "API_SERVER_KEY": key},
		},
		"then config.yaml": {files{"config.yaml": "gateway: {platforms: {api_server: {port: " + port + ", key: " + key + "}}}"}, nil},
		"with references":  {files{"config.yaml": "platforms: {api_server: {extra: {port: '" + port + "', key: '${MINE}'}}}", ".env": "A=" + key + "\nMINE=${A}"}, nil},
		"broken YAML":      {files{"config.yaml": "a: [", ".env": envFor(port)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HERMES_HOME", string(hermestest.NewHome(t, test.files)))
			for name, value := range test.variables {
				t.Setenv(name, value)
			}
			expectEcho(t, newAgent(t, unconfigured()))
			if os.Getenv("API_SERVER_KEY") != test.variables["API_SERVER_KEY"] {
				t.Error("the .env got into the environment")
			}
		})
	}
}

func TestTheProfileIsChosenAsInHermes(t *testing.T) {
	servers, content := map[string]*hermestest.Server{}, files{"active_profile": "active\n"}
	for profile, dir := range (files{"": "", "active": "profiles/active/", "other": "profiles/other/"}) {
		servers[profile] = hermestest.Start(t, hermestest.Options{Model: profile})
		content[dir+".env"] = envFor(portOf(servers[profile].URL))
	}
	home := hermestest.NewHome(t, content)
	for _, test := range []struct {
		home          hermestest.Home
		profile, want string
	}{
		{home, "", "active"},
		{home, "other", "other"},
		{home, "default", ""},
		{home.Profile("other"), "", "other"},
		{home.Profile("other"), "active", "active"},
	} {
		t.Setenv("HERMES_HOME", string(test.home))
		s, before := unconfigured(), len(servers[test.want].Requests())
		s.Profile = test.profile
		expectEcho(t, newAgent(t, s))
		if len(servers[test.want].Requests()) == before {
			t.Errorf("%+v reached another profile", test)
		}
	}

	s := remote(servers["active"].URL, hermes.Auto)
	s.Profile = "nobody"
	_, err := ask(t, newAgent(t, s))
	expectError(t, err, agent.ErrNotStarted, `"active", which is another profile`)
}

func TestARemoteHermesNeverGetsTheLocalKey(t *testing.T) {
	t.Parallel()
	server := hermestest.Start(t, hermestest.Options{})
	tunnel := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("it was sent a key")
		}
		server.ServeHTTP(w, r)
	}))
	defer tunnel.Close()
	s := local(homeOf(t, server))
	s.URL = tunnel.URL
	_, err := ask(t, newAgent(t, s))
	expectError(t, err, agent.ErrNotStarted, "set this agent's key")

	s.URL = "http://localhost:" + portOf(server.URL) + "/v1" // the home's own address
	expectEcho(t, newAgent(t, s))
}

func TestBridgeVariables(t *testing.T) {
	server, explicit := hermestest.Start(t, hermestest.Options{}), hermestest.Start(t, hermestest.Options{})
	t.Setenv("PATH", "")
	t.Setenv("HERMES_BRIDGE_API_BASE_URL", server.URL)
	t.Setenv("HERMES_BRIDGE_API_KEY", hermestest.Key)
	t.Setenv("HERMES_BRIDGE_MODEL", "small")
	t.Setenv("HERMES_BRIDGE_COMMAND", "exit 1")
	expectEcho(t, newAgent(t, unconfigured()))
	if server.Await(0).Model != "small" {
		t.Errorf("got %+v", server.Requests())
	}

	t.Setenv("HERMES_BRIDGE_MODEL", "hermes-default")
	s := remote(explicit.URL, hermes.Auto)
	expectEcho(t, newAgent(t, s))
	if explicit.Await(0).Model != "" {
		t.Errorf("got %+v", explicit.Requests())
	}
	s.Key = ""
	_, err := ask(t, newAgent(t, s))
	expectError(t, err, agent.ErrNotStarted, "the key is refused")
}

func TestBridgeCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	t.Setenv("HERMES_BRIDGE_COMMAND", `cat; echo "$ERRAND_TOKEN"`)
	expectEcho(t, newAgent(t, unconfigured()))
	t.Setenv("HERMES_BRIDGE_COMMAND", "echo 'no model' >&2; exit 3")
	_, err := ask(t, newAgent(t, unconfigured()))
	expectError(t, err, nil, "HERMES_BRIDGE_COMMAND", "exit status 3", "no model")

	s := unconfigured()
	s.Profile = "work"
	if _, err := ask(t, newAgent(t, s)); err == nil || !strings.Contains(err.Error(), "find Hermes's home") {
		t.Errorf("the config lost to the variable: %v", err)
	}
}

func TestOnlyALocalHermesHasFiles(t *testing.T) {
	t.Parallel()
	server := hermestest.Start(t, hermestest.Options{})
	own := local(homeOf(t, server))
	own.URL = server.URL
	if newAgent(t, remote(server.URL, hermes.Auto)).Traits().HasFiles || !newAgent(t, own).Traits().HasFiles {
		t.Error("want HasFiles for the local Hermes only")
	}
}
