package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
)

type settingsValues = map[string]client.SettingsValue

func (s *server) settings() client.Settings {
	s.t.Helper()
	return decodeBody[client.Settings](s.t, s.request("GET", "/api/settings", ""), http.StatusOK)
}

func (s *server) changeEntry(path string, values settingsValues) apiResponse {
	s.t.Helper()
	return s.request("PATCH", "/api/settings/"+path, toJSON(client.SettingsChange{Revision: s.settings().Revision, Values: values}))
}

func (s *server) testEntry(path string, values settingsValues) client.Checkup {
	s.t.Helper()
	return decodeBody[client.Checkup](s.t, s.request("POST", "/api/settings/"+path+"/test", toJSON(client.SettingsChange{Values: values})), http.StatusOK)
}

func TestSettingsAreEditedThroughTheAPI(t *testing.T) {
	t.Parallel()
	model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("from the model")))
	f := newFixture(t, "# Our agents.\nagents:\n  old:   {kind: openai, url: 'http://ann:hunter22@127.0.0.1:1', model: m, key: literal-key} # stays\n")
	f.write(".env", "\ufeffOTHER=1\r\n")
	srv, before := f.serve(), f.read("errand.yaml")

	values := settingsValues{"kind": {Text: "openai"}, "url": {Text: model.URL}, "model": {Text: openaitest.Model}, "key": {Text: openaitest.Key}, "budget.daily_usd": {Text: "2"}}
	wantEqual(t, "the test", srv.testEntry("agents/new", values).OK, true)
	wantEqual(t, "the file after a test", f.read("errand.yaml"), before)
	saved := decodeBody[client.Settings](t, srv.changeEntry("agents/new", values), http.StatusOK)
	wantEqual(t, "the answer", runJSON[client.Run](f, 0, "ask", "--agent", "new", "hi").Status, "succeeded")
	wantEqual(t, "the file", f.read("errand.yaml"), before+"  new:\n    kind: openai\n    url: "+model.URL+
		"\n    model: "+openaitest.Model+"\n    key: \"${AGENT_NEW_KEY}\"\n    budget:\n      daily_usd: 2\n")
	wantEqual(t, ".env", f.read(".env"), "\ufeffOTHER=1\r\n"+`AGENT_NEW_KEY="`+openaitest.Key+"\"\r\n")
	for _, secret := range []string{openaitest.Key, "hunter22", "literal-key"} {
		wantEqual(t, "shows "+secret, strings.Contains(toJSON(saved), secret), false)
	}

	decodeBody[client.Settings](t, srv.changeEntry("agents/new", settingsValues{"key": {Text: "another-key"}, "budget.daily_usd": {}}), http.StatusOK)
	wantEqual(t, ".env with a new key", f.read(".env"), "\ufeffOTHER=1\r\nAGENT_NEW_KEY_2=\"another-key\"\r\n")
	wantEqual(t, "has a budget", strings.Contains(f.read("errand.yaml"), "budget"), false)

	wantProblem(t, srv.changeEntry("agents/new", settingsValues{"timeout": {Text: "soon"}}), http.StatusUnprocessableEntity, "agents.new.timeout")
	wantProblem(t, srv.changeEntry("channels/phone", settingsValues{"kind": {Text: "telegram"}, "agent": {Text: "new"}}), http.StatusUnprocessableEntity, "channels.phone", "token")
	wantProblem(t, srv.request("DELETE", "/api/settings/agents/new?revision="+saved.Revision, ""), http.StatusConflict, "has changed")
	wantContains(t, toJSON(srv.testEntry("projects/shop", settingsValues{"repo": {Text: "missing"}})), `"ok":false`, "ls-remote")

	decodeBody[client.Settings](t, srv.request("DELETE", "/api/settings/agents/new?revision="+srv.settings().Revision, ""), http.StatusOK)
	wantEqual(t, "the files after the removal", f.read("errand.yaml")+f.read(".env"), before+"\ufeffOTHER=1\r\n")
	stdout, _ := f.run(0, "audit")
	wantContains(t, stdout, "config.save", "config.remove", "agents/new")
}

func TestTheFirstChangeWritesAConfig(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	check(t, os.Remove(filepath.Join(f.dir, "errand.yaml")))
	srv := f.awaitServer(f.start("serve", "--json", "--listen", "127.0.0.1:0"))
	generated, err := os.ReadFile(filepath.Join(runJSON[client.Status](f, 0, "status").Data, "token"))
	check(t, err)
	asOwner := []string{"Authorization", "Bearer " + strings.TrimSpace(string(generated))}
	settings := decodeBody[client.Settings](t, srv.request("GET", "/api/settings", "", asOwner...), http.StatusOK)
	wantEqual(t, "exists", settings.Exists, false)
	add := func(path string, values settingsValues) {
		change := toJSON(client.SettingsChange{Revision: settings.Revision, Values: values})
		settings = decodeBody[client.Settings](t, srv.request("PATCH", "/api/settings/"+path, change, asOwner...), http.StatusOK)
	}
	add("agents/shout", settingsValues{"kind": {Text: "command"}, "command": {Text: "tr a-z A-Z"}})
	add("people/ann", settingsValues{"role": {Text: "viewer"}})
	wantContains(t, f.read("errand.yaml"), "# Errand's config.", "# Write to a bot once", "  shout:\n    kind: command\n    command: tr a-z A-Z\n    dir: work\n")
	stdout, _ := f.run(0, "ask", "--agent", "shout", "hello")
	wantContains(t, stdout, "HELLO")
}

func TestAnEditHidesEmbeddedSecretsAndKeepsLimits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig("{kind: command, command: [cat], dir: agent, sandbox: {network: none}}")+"# The team.\npeople:\n  ann: {}\n")
	f.write(".env", "")
	srv := f.serve()
	const script = `echo "$1 $DB $CHAT_WEBHOOK_URL $REPO" | tr A-Z a-z`
	saved := decodeBody[client.Settings](t, srv.changeEntry("agents/bot", settingsValues{
		"command": {Items: []string{"sh", "-c", script, "--api-key", "WALRUS1"}}, "sandbox": {}, "instructions": {Text: "Write key=value."},
		"env.DB": {Text: "host=h password=WALRUS2"}, "env.CHAT_WEBHOOK_URL": {Text: "http://h/WALRUS3"}, "env.REPO": {Text: "http://ann:WALRUS4@h/?token=WALRUS5&a=b"},
	}), http.StatusOK)
	stdout, _ := f.run(0, "ask", "hello")
	wantContains(t, stdout, "walrus1 host=h password=walrus2 http://h/walrus3 http://ann:walrus4@h/?token=walrus5&a=b")

	decodeBody[client.Settings](t, srv.request("DELETE", "/api/settings/people/ann?revision="+saved.Revision, ""), http.StatusOK)
	wantAbsent(t, toJSON(saved)+f.read("errand.yaml"), "WALRUS")
	wantContains(t, f.read("errand.yaml"), "network: none", "Write key=value.", "# The team.")
	wantEqual(t, "the mode, and the copies", f.shell("ls -l .env | cut -c1-10; ls ../data | grep -c previous || :"), "-rw-------\n0\n")
}

func TestASavedSecretCannotBeCommitted(t *testing.T) {
	t.Parallel()
	f := newRepository(t, "")
	srv, values := f.serve(), settingsValues{"secret": {Text: "a-long-secret"}, "prompt": {Text: "Look."}}
	f.shell("touch ../outside; mkdir -p .git/info; ln -sf ../../../outside .git/info/exclude")
	wantProblem(t, srv.changeEntry("triggers/first", values), http.StatusInternalServerError, "add it to .gitignore")
	wantEqual(t, "the file behind the link", f.shell("cat ../outside; rm .git/info/exclude"), "")
	decodeBody[client.Settings](t, srv.changeEntry("triggers/first", values), http.StatusOK)
	wantEqual(t, "what git would add", f.shell("git status --short"), "")
	f.shell("git add --force .env")
	wantProblem(t, srv.changeEntry("triggers/second", values), http.StatusConflict, "git rm --cached .env")
}
