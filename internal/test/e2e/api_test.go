package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
	"errand/internal/engine/runner"
)

func TestAPIErrors(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	ended := decodeBody[client.Run](t, srv.request("POST", "/api/runs?wait=true", `{"prompt": "hi"}`), http.StatusCreated)
	wantEqual(t, "the output", string(ended.Output), `"hi"`)
	for _, c := range []struct {
		method, path, body string
		status             int
		mentions           string
	}{
		{"POST", "/api/runs", `{"prompt": `, 400, "JSON"},
		{"POST", "/api/runs", `{"promt": "hi"}`, 422, "promt"},
		{"POST", "/api/runs", `{"prompt": " "}`, 422, "empty"},
		{"POST", "/api/runs", `{"agent": "ecko", "prompt": "hi"}`, 422, `"echo"`},
		{"POST", "/api/runs", `{"flow": "f", "prompt": "hi"}`, 422, "agent and prompt"},
		{"GET", "/api/runs?limit=501", "", 422, "limit"},
		{"GET", "/api/runs?status=done", "", 422, "succeeded"},
		{"GET", "/api/runs/" + ended.ID + "/trace?cursor=x", "", 422, "cursor"},
		{"GET", "/api/runs/none", "", 404, "none"},
		{"GET", "/api/runs/none/events", "", 404, "none"},
		{"POST", "/api/runs/none/cancel", "", 404, "none"},
		{"GET", "/api/nowhere", "", 404, "openapi.json"},
		{"POST", "/api/runs/" + ended.ID + "/cancel", "", 409, "succeeded"},
		{"POST", "/api/runs/" + ended.ID + "/resolve", `{"action": "retry"}`, 409, "succeeded"},
	} {
		wantProblem(t, srv.request(c.method, c.path, c.body), c.status, c.mentions)
	}
	srv.awaitRuns(1)
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	post := func(key, body string) apiResponse {
		return srv.request("POST", "/api/runs?wait=true", body, "Idempotency-Key", key)
	}
	draft := func(value string) string {
		return toJSON(client.RunRequest{Draft: &client.Draft{File: "f.yaml", Source: "steps: [{id: a, set: " + value + "}]"}})
	}
	turn := decodeBody[client.Run](t, post("turn", `{"prompt": "hi"}`), http.StatusCreated)
	flow := decodeBody[client.Run](t, post("flow", draft("1")), http.StatusCreated)

	srv = f.killAndRestart(srv)
	wantEqual(t, "the repeated turn", decodeBody[client.Run](t, post("turn", `{"prompt": "hi"}`), http.StatusOK).ID, turn.ID)
	wantEqual(t, "the repeated flow", decodeBody[client.Run](t, post("flow", draft("1")), http.StatusOK).ID, flow.ID)
	wantProblem(t, post("turn", `{"prompt": "other"}`), http.StatusUnprocessableEntity, turn.ID)
	wantProblem(t, post("turn", `{"prompt": "hi", "conversation": "other"}`), http.StatusUnprocessableEntity, turn.ID)
	wantProblem(t, post("flow", draft("2")), http.StatusUnprocessableEntity, flow.ID)
	decodeBody[client.Run](t, post("another", `{"prompt": "hi"}`), http.StatusCreated)
	srv.awaitRuns(3)
}

func TestPaging(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, botConfig("{kind: echo}")).serve()
	var started, listed []string
	for range 6 {
		started = append(started, srv.startTurn("", "hi"))
	}
	for cursor, pages := "", 1; ; pages++ {
		page := decodeBody[client.Page[client.Run]](t, srv.request("GET", "/api/runs?limit=2&cursor="+cursor, ""), http.StatusOK)
		for _, r := range page.Items {
			listed = append(listed, r.ID)
		}
		if cursor = page.Next; cursor == "" {
			wantEqual(t, "pages", pages, 3)
			break
		}
		srv.startTurn("", "a newer run shifts no page")
	}
	slices.Reverse(started)
	wantEqual(t, "the runs", toJSON(listed), toJSON(started))
	empty := decodeBody[json.RawMessage](t, srv.request("GET", "/api/runs?status=failed", ""), http.StatusOK)
	wantEqual(t, "an empty list", string(empty), `{"items":[],"next":""}`)
}

func TestOpenAPIAndTheManualAgree(t *testing.T) {
	t.Parallel()
	spec := decodeBody[struct {
		OpenAPI string
		Paths   map[string]map[string]json.RawMessage
	}](t, newFixture(t, "").serve().request("GET", "/api/openapi.json", ""), http.StatusOK)
	wantContains(t, spec.OpenAPI, "3.1")
	wantContains(t, string(spec.Paths["/api/runs"]["post"]), "Idempotency-Key")
	wantContains(t, string(spec.Paths["/api/runs/{id}/events"]["get"]), "Last-Event-ID", "text/event-stream")

	manual := manualPage(t, "reference/api.md")
	for path, methods := range spec.Paths {
		for method := range methods {
			if route := "`" + strings.ToUpper(method) + " " + strings.ReplaceAll(path, "{id}", "ID") + "`"; !strings.Contains(manual, route) {
				t.Errorf("docs/reference/api.md lacks %s", route)
			}
		}
	}
}

func TestPromptAndQueueLimits(t *testing.T) {
	t.Parallel()
	chat, gate := fakeTelegram(t), make(chan struct{})
	model := openaitest.Start(t, openaitest.Sequence(openaitest.Reply{Gate: gate}))
	srv := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig("")).serveHealthy()
	defer srv.kill()
	post := func(request client.RunRequest) apiResponse {
		return srv.request("POST", "/api/runs", toJSON(request))
	}

	largest := strings.Repeat("x", runner.MaxPrompt)
	decodeBody[client.Run](t, post(client.RunRequest{Agent: "echo", Prompt: largest}), http.StatusCreated)
	wantProblem(t, post(client.RunRequest{Agent: "echo", Prompt: largest + "x"}), http.StatusRequestEntityTooLarge, "1024 KiB")
	chat.Say(userBob, largest+"x")
	chat.awaitText(userBob, "over the limit of 1024 KiB")

	for range runner.MaxQueued {
		srv.startTurn("busy", "hi")
		chat.Say(userAlice, "hi")
	}
	wantProblem(t, post(client.RunRequest{Conversation: "busy", Prompt: "hi"}), http.StatusTooManyRequests, "100 runs")
	chat.Say(userAlice, "one too many")
	chat.awaitText(userAlice, "100 messages are already waiting")
	srv.startTurn("another", "hi")
	srv.awaitRuns(1 + 2*runner.MaxQueued + 1)
}

func TestAFlowStartedByACommandIsInItsConversation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	f.write("flows/one.yaml", "steps: [{id: it, set: 1}]")
	f.run(0, "flow", "publish", "one")
	outcome, err := srv.api.PostMessage(t.Context(), "mine", client.Message{Text: "/run one"})
	check(t, err)
	history, err := srv.api.History(t.Context(), "mine", "", 10)
	check(t, err)
	listed, err := srv.api.Conversations(t.Context(), "", 10)
	check(t, err)
	wantContains(t, toJSON(history), outcome.Run.ID)
	wantContains(t, toJSON(listed), `"name":"mine"`, outcome.Run.ID)
}
