package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
	"errand/internal/test/testkit/outside"
)

// This test needs its own network namespace, because the default port may be in use on the machine.
func TestDefaultsAdmitNoStranger(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	chat, model := fakeTelegram(t), openaitest.Start(t, openaitest.Echo)
	f := newFixture(t, "")
	f.write("errand.yaml", botConfig(modelEntry(model, ""))+chat.channelConfig(""))
	srv := f.serve()
	wantEqual(t, "the address", srv.url, "http://127.0.0.1:8700")
	if other, err := net.Listen("tcp", "127.0.0.2:8700"); err != nil {
		t.Errorf("the server has taken the port on other addresses too: %v", err)
	} else {
		other.Close()
	}

	kept, err := os.ReadFile(filepath.Join(runJSON[client.Status](f, 0, "status").Data, "token"))
	check(t, err)
	generated := strings.TrimSpace(string(kept))
	bearer, turn := "Bearer "+generated, `{"prompt": "intruder"}`
	decodeBody[client.Status](t, srv.request("GET", "/api/status", "", "Authorization", bearer), http.StatusOK)
	wantProblem(t, srv.request("POST", "/api/runs", turn, "Authorization", ""), http.StatusUnauthorized)
	wantProblem(t, srv.request("POST", "/api/runs", turn, "Authorization", bearer, "Origin", "https://other.test"), http.StatusForbidden)
	chat.Say(userOutsider, "intruder")
	chat.awaitText(userOutsider, userOutsider)

	chat.Say(userAlice, "welcome")
	chat.awaitText(userAlice, "welcome")
	wantEqual(t, "runs", len(runJSON[client.Page[client.Run]](f, 0, "runs").Items), 1)
	wantAbsent(t, toJSON(model.Requests()), "intruder")
	wantAbsent(t, srv.stdout.String()+srv.stderr.String(), generated)
}

func TestTokenHostAndOrigin(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "hosts: [errand.test]\n").serve()
	for _, c := range []struct {
		path, header, value string
		status              int
	}{
		{"/healthz", "Authorization", "", 200},
		{"/api/runs", "Authorization", "bearer " + token, 200},
		{"/api/runs", "Authorization", "", 401},
		{"/api/runs", "Authorization", "Bearer " + token + "x", 401},
		{"/api/runs", "Authorization", "Basic " + token, 401},
		{"/api/runs?token=" + token, "Authorization", "", 401},
		{"/api/openapi.json", "Authorization", "", 401},
		{"/nowhere", "Authorization", "", 401},

		{"/api/runs", "Host", "localhost:1234", 200},
		{"/api/runs", "Host", "[::1]:1234", 200},
		{"/api/runs", "Host", "Errand.test", 200},
		{"/api/runs", "Host", "other.test", 403},
		{"/api/runs", "Host", "localhost.other.test", 403},
		{"/api/runs", "Host", "192.0.2.1", 403},
		{"/healthz", "Host", "other.test", 403},

		{"/api/runs", "Origin", srv.url, 200},
		{"/api/runs", "Origin", "https://errand.test", 200},
		{"/api/runs", "Origin", "https://other.test", 403},
		{"/api/runs", "Origin", "http://127.0.0.1:1", 403},
		{"/api/runs", "Origin", "null", 403},
	} {
		response := srv.request("GET", c.path, "", c.header, c.value)
		if response.StatusCode != c.status {
			t.Errorf("%+v: got %s", c, response.Status)
		} else if c.status != http.StatusOK {
			wantProblem(t, response, c.status)
		}
	}
}
