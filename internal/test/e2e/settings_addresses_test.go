package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"errand/internal/client"
)

// startRecorder starts a server that refuses every request, and records its URL and headers.
func startRecorder(t *testing.T) (url string, requests *outputBuffer) {
	requests = newOutputBuffer()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(requests, r.URL, r.Header)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestAStoredSecretDoesNotFollowAChangedAddress(t *testing.T) {
	t.Parallel()
	first, atFirst := startRecorder(t)
	second, atSecond := startRecorder(t)
	withPassword := func(url string) string { return strings.Replace(url, "://", "://ann:${PASSWORD}@", 1) }
	f := newFixture(t, strings.NewReplacer("FIRST", first, "WITH_PASSWORD", withPassword(first)).Replace(`agents:
  model: {kind: openai, url: "${BASE}", model: m, key: "${MODEL_KEY}"}
  hermes: {kind: hermes, url: FIRST, key: WALRUS-hermes}
  peer: {kind: a2a, url: FIRST, headers: {X-Team: WALRUS-header}}
  login: {kind: openai, url: "WITH_PASSWORD", model: m}
  tool: {kind: command, dir: agent, command: [echo, FIRST, --api-key, "${MODEL_KEY}"]}
  coder: {kind: command, dir: agent, command: [cat], env: {API_KEY: WALRUS-env, API_BASE_URL: FIRST}}
channels:
  phone: {kind: telegram, url: FIRST, token: "123456:WALRUS", agent: echo}
  forge: {kind: gitea, url: FIRST, token: WALRUS-forge, repos: [team/shop], agent: echo}
projects:
  shop: {repo: "WITH_PASSWORD/shop.git"}
`))
	f.write(".env", "MODEL_KEY=WALRUS-model\nPASSWORD=WALRUS-password\nBASE="+first+"\nOTHER="+second+"\n")
	srv, before := f.serve(), f.read("errand.yaml")+f.read(".env")

	for _, c := range []struct {
		entry  string
		values settingsValues
		want   string
	}{
		{"agents/model", settingsValues{"url": {Text: second}}, "url names another server now, so type key again"},
		{"agents/model", settingsValues{"url": {Text: second}, "key": {Secret: true}}, "agents.model.key"},
		{"agents/model", settingsValues{"url": {Text: "${OTHER}"}}, "agents.model.key"},
		{"agents/model", settingsValues{"url": {Text: strings.Replace(first, "http", "https", 1)}}, "agents.model.key"},
		{"agents/model", settingsValues{"url": {Text: strings.Replace(first, "127.0.0.1", "localhost", 1)}}, "agents.model.key"},
		{"agents/hermes", settingsValues{"url": {Text: second}}, "agents.hermes.key"},
		{"agents/peer", settingsValues{"endpoint": {Text: second}}, "agents.peer.headers.X-Team"},
		{"agents/login", settingsValues{"url": {Text: withPassword(second)}}, "in the place of ${PASSWORD}"},
		{"agents/login", settingsValues{"url": {Text: strings.Replace(withPassword(second), "${", "${env:", 1)}}, "in the place of ${PASSWORD}"},
		{"agents/tool", settingsValues{"command": {Items: []string{"echo", second, "--api-key", "${MODEL_KEY}"}}}, "agents.tool.command"},
		{"agents/coder", settingsValues{"env.API_BASE_URL": {Text: second}}, "agents.coder.env.API_KEY"},
		{"agents/coder", settingsValues{"env.API_BASE_URL": {}}, "agents.coder.env.API_KEY"},
		{"agents/coder", settingsValues{"env.https_proxy": {Text: second}}, "agents.coder.env.API_KEY"},
		{"channels/phone", settingsValues{"url": {Text: second}}, "channels.phone.token"},
		{"channels/phone", settingsValues{"kind": {Text: "discord"}}, "channels.phone.token"},
		{"channels/forge", settingsValues{"url": {Text: second}}, "channels.forge.token"},
		{"projects/shop", settingsValues{"repo": {Text: withPassword(second) + "/shop.git"}}, "projects.shop.repo"},
	} {
		tested := srv.request("POST", "/api/settings/"+c.entry+"/test", toJSON(client.SettingsChange{Values: c.values}))
		wantProblem(t, tested, http.StatusUnprocessableEntity, c.want)
		wantProblem(t, srv.changeEntry(c.entry, c.values), http.StatusUnprocessableEntity, c.want)
	}
	wantEqual(t, "requests to the new address", atSecond.String(), "")
	wantEqual(t, "the files", f.read("errand.yaml")+f.read(".env"), before)

	// The origin stays.
	srv.testEntry("agents/model", settingsValues{"url": {Text: first + "/moved"}})
	wantContains(t, atFirst.String(), "/moved/", "WALRUS-model")
	decodeBody[client.Settings](t, srv.changeEntry("projects/shop", settingsValues{"repo": {Text: withPassword(first) + "/moved.git"}}), http.StatusOK)
	decodeBody[client.Settings](t, srv.changeEntry("agents/coder", settingsValues{"env.LANG": {Text: "C"}}), http.StatusOK)

	// The secret is removed, typed again, or named on purpose.
	srv.testEntry("agents/model", settingsValues{"url": {Text: second}, "key": {}})
	srv.testEntry("agents/model", settingsValues{"url": {Text: second}, "key": {Text: "a-new-key"}})
	wantContains(t, atSecond.String(), "a-new-key")
	wantAbsent(t, atSecond.String(), "WALRUS")
	srv.testEntry("agents/model", settingsValues{"url": {Text: second}, "key": {Text: "${MODEL_KEY}"}})
	wantContains(t, atSecond.String(), "WALRUS-model")
}
