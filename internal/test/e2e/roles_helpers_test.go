package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// rolesConfig has a person of each role. The agents hidden and private-agent are not on offer, nor is the flow payroll.
const rolesConfig = `
offers: [bot, model, gate, copy]
people:
  ann: {ids: [chat/` + userAlice + `]}
  bob: {ids: [chat/` + userBob + `]}
  vic: {role: viewer}
  olga: {role: owner}
`

var rolesFlows = map[string]string{
	"gate":    `steps: [{id: wait, ask: "Is {{ input.text }} right?"}]`,
	"copy":    `steps: [{id: it, set: "{{ input.text ?? files }}"}]`,
	"payroll": "description: private-flow\ninputs: {type: object, properties: {private-field: {type: integer}}, required: [private-field]}\nsteps: [{id: it, set: private-result}]",
}

// A rolesFixture is a server with people. Its agent bot has tools. Its agent model answers with all that it has been sent.
type rolesFixture struct {
	*server
	t    *testing.T
	chat chatPlatform
	// The tokens act for each person. holder has the API token.
	nobody, ann, bob, vic, olga, holder actor
}

func newRolesFixture(t *testing.T) *rolesFixture {
	chat := fakeTelegram(t)
	model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
		return openaitest.Say(strings.Join(append(r.Earlier(), r.Prompt()), "\n"))
	})
	hidden := openaitest.Start(t, openaitest.Sequence(openaitest.Say("private-answer-of-hidden")))
	srv := newFixture(t, botConfig(acpEntry("tools: [ask, flow, run, schedule, send]"))+
		"  model: "+modelEntry(model, "")+"\n  hidden: "+modelEntry(hidden, "")+"\n  private-agent: {kind: echo}\n"+
		chat.channelConfig("agent: model, offers: [bot, gate, copy]")+rolesConfig+
		"triggers: {alert: {secret: a-trigger-secret, agent: model, prompt: hi}}\n").serveHealthy()
	f := &rolesFixture{server: srv, t: t, chat: chat, nobody: actor{srv, "nobody", ""}, holder: actor{srv, "owner", "Bearer " + token}}
	f.ann, f.bob, f.vic, f.olga = srv.actAs("ann"), srv.actAs("bob"), srv.actAs("vic"), srv.actAs("olga")
	for name, source := range rolesFlows {
		f.holder.publish(name, source)
	}
	return f
}

// sayInChat sends a message that starts a run, and returns the run's id. The text must be new, and an empty chat is direct.
func (f *rolesFixture) sayInChat(user, chat, text string) (id string) {
	f.t.Helper()
	before := f.holder.runIDs("?limit=1")
	f.chat.Post(channeltest.Post{User: user, Chat: chat, Text: text})
	pollUntil(f.t, "the run is there", func() bool {
		latest := f.holder.runIDs("?limit=1")
		id = strings.Join(latest, "")
		return !slices.Equal(latest, before)
	})
	return id
}

// An actor sends requests for one person.
type actor struct {
	srv                 *server
	name, authorization string
}

func (s *server) actAs(name string) actor {
	s.t.Helper()
	issued, err := s.api.CreateToken(s.t.Context(), client.TokenRequest{Person: name})
	check(s.t, err)
	return actor{s, name, "Bearer " + issued.Secret}
}

// call sends a request such as "GET /api/runs". Of a stream of a run's events, it returns only the start.
func (a actor) call(route, body string, headers ...string) (status int, text string) {
	a.srv.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	response := a.srv.request(method, path, body, append(headers, "Authorization", a.authorization)...)
	defer response.Body.Close()
	if strings.HasSuffix(path, "/events") && response.StatusCode == http.StatusOK {
		start := make([]byte, 64<<10)
		n, _ := response.Body.Read(start) // A short stream also returns io.EOF.
		return response.StatusCode, string(start[:n])
	}
	data, err := io.ReadAll(response.Body)
	check(a.srv.t, err)
	return response.StatusCode, string(data)
}

// want checks the status of a request, and returns the response's body.
func (a actor) want(status int, route, body string, headers ...string) string {
	a.srv.t.Helper()
	got, text := a.call(route, body, headers...)
	if got != status {
		a.srv.t.Fatalf("%s, %s %s: got %d, want %d: %.500s", a.name, route, body, got, status, text)
	}
	return text
}

// create sends a request that must succeed, and returns the id in its response.
func (a actor) create(route, body string, headers ...string) (id string) {
	a.srv.t.Helper()
	var created struct{ ID string }
	status, text := a.call(route, body, headers...)
	if status >= 300 || json.Unmarshal([]byte(text), &created) != nil {
		a.srv.t.Fatalf("%s, %s %s: got %d: %.500s", a.name, route, body, status, text)
	}
	return created.ID
}

func (a actor) publish(name, source string) {
	a.srv.t.Helper()
	a.create("POST /api/flows", toJSON(client.Draft{File: name + ".yaml", Source: source}))
}

// startGate starts a run that waits for the answer to its first question, and returns the run's id.
func (a actor) startGate(text string) string {
	a.srv.t.Helper()
	id := a.create("POST /api/runs", fmt.Sprintf(`{"flow": "gate", "input": {"text": %q}}`, text))
	a.srv.awaitEventType(id, trace.QuestionAsked, "")
	return id
}

// runIDs lists runs, newest first.
func (a actor) runIDs(query string) (ids []string) {
	a.srv.t.Helper()
	var page client.Page[client.Run]
	check(a.srv.t, json.Unmarshal([]byte(a.want(http.StatusOK, "GET /api/runs"+query, "")), &page))
	for _, r := range page.Items {
		ids = append(ids, r.ID)
	}
	return ids
}

// operations lists the routes of the OpenAPI document, as "GET /api/runs/{id}", in order.
func (f *rolesFixture) operations() (routes []string) {
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	check(f.t, json.Unmarshal([]byte(f.holder.want(http.StatusOK, "GET /api/openapi.json", "")), &document))
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(routes)
	return routes
}
