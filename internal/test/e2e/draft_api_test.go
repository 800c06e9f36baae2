package e2e

import (
	"archive/zip"
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func (s *server) startProposal(request client.DraftRequest) (id string) {
	s.t.Helper()
	r, err := s.api.StartDraft(s.t.Context(), request)
	check(s.t, err)
	return r.ID
}

// awaitProposal waits for a drafting run to succeed, and returns its proposal.
func (s *server) awaitProposal(id string) client.Proposal {
	s.t.Helper()
	if r := s.awaitSettled(id); r.Status != "succeeded" {
		s.t.Fatalf("the run is %s: %s", r.Status, r.Error)
	}
	p, err := s.api.Proposal(s.t.Context(), id)
	check(s.t, err)
	return p
}

func (s *server) uploadZip(fill func(*zip.Writer) error) *client.Document {
	s.t.Helper()
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	check(s.t, fill(w))
	check(s.t, w.Close())
	file, err := s.api.Upload(s.t.Context(), "skill.zip", &packed)
	check(s.t, err)
	return &client.Document{Upload: file.ID}
}

func TestDraftFromUploadLocatesQuotes(t *testing.T) {
	t.Parallel()
	skill, validAnswer := expensesSkill(t)
	f, _ := newScriptedFixture(t, validAnswer)
	srv := f.serve()
	doc := srv.uploadZip(func(w *zip.Writer) error { return w.AddFS(os.DirFS(skill)) })
	r := decodeBody[client.Run](t, srv.request("POST", "/api/flow-drafts?wait=true", toJSON(client.DraftRequest{Document: doc})), http.StatusCreated)
	wantEqual(t, "the run", r.Source+" "+r.Status, "draft succeeded")
	p := srv.awaitProposal(r.ID)
	wantEqual(t, "the file, before it is applied", f.read("flows/"+p.Name+".yaml"), "")

	var passages []string
	for _, quote := range p.Grounding.Quotes {
		for _, file := range p.Grounding.Files {
			for _, span := range quote.Spans {
				if file.Name == quote.File {
					passages = append(passages, string(utf16.Decode(utf16.Encode([]rune(file.Text))[span.Start:span.End])))
				}
			}
		}
	}
	wantContains(t, strings.Join(passages, "|"), "|Go through **each|note its amount|look up the\nbudget of the team|", "|直到银行确认为止**（最多三次）|")
	wantEqual(t, "steps and routes", len(p.Grounding.Quotes), 13)

	again, err := srv.api.CheckGrounding(t.Context(), client.GroundingRequest{Draft: client.Draft{File: "flows/" + p.Name + ".yaml", Source: p.Source}, Document: *doc})
	check(t, err)
	wantEqual(t, "the check by itself", toJSON(again), toJSON(p.Grounding))

	leaving := srv.uploadZip(func(w *zip.Writer) error { _, err := w.Create("../up.md"); return err })
	for want, doc := range map[string]*client.Document{`"../up.md" leaves the bundle`: leaving, "one of upload and files": {}} {
		wantProblem(t, srv.request("POST", "/api/flow-drafts", toJSON(client.DraftRequest{Document: doc})), http.StatusUnprocessableEntity, want)
	}
	wantProblem(t, srv.request("POST", "/api/flow-drafts", toJSON(client.DraftRequest{Goal: strings.Repeat("x", 33<<10)})), http.StatusRequestEntityTooLarge, "32 KiB")
	wantProblem(t, srv.request("GET", "/api/runs/"+srv.startRun(client.RunRequest{Agent: "echo", Prompt: "Hi"})+"/proposal", ""), http.StatusNotFound, "neither drafts")
}

func TestADraftAlwaysReachesAFinalStatus(t *testing.T) {
	t.Parallel()
	const answer = `{"name": "one", "summary": "One.", "flow": {"steps": [{"id": "one", "set": 1}]}}`
	held := openaitest.Reply{Chunks: []string{"Thinking it over."}, Gate: make(chan struct{})}
	nonsense := openaitest.Say("No.")
	model := openaitest.Start(t, openaitest.Sequence(held, openaitest.Say(answer), held, nonsense))
	f := newFixture(t, noHandover+botConfig(modelEntry(model, "repeatable: false")))
	srv := f.serve()

	id := srv.startProposal(client.DraftRequest{Goal: "One"})
	wantContains(t, "Thinking it over.", srv.awaitEventType(id, trace.Text, "").Text)
	wantProblem(t, srv.request("GET", "/api/runs/"+id+"/proposal", ""), http.StatusConflict, "running")
	srv = f.killAndRestart(srv)
	wantEqual(t, "the name after a crash", srv.awaitProposal(id).Name, "one")

	id = srv.startProposal(client.DraftRequest{Goal: "Two"})
	model.Await(2)
	f.run(0, "cancel", id)
	wantEqual(t, "the status", srv.awaitSettled(id).Status, "cancelled")

	failed := runJSON[client.Run](f, 1, "flow", "draft", "Three")
	wantContains(t, failed.Status+" "+failed.Error, "failed ", "asked 3 times", "no JSON was found")
	wantEqual(t, "prompts", len(model.Requests()), 6)
}

func TestDraftThroughRealOpenCode(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	skill, validAnswer := expensesSkill(t)
	f := newFixture(t, "")
	model := realagent.Aimock(t,
		// After a tool call is denied, opencode ends its turn with no answer, so Errand asks it again.
		realagent.Fixture{Prompt: "Draft a flow: Pay claims", WritePath: filepath.Join(f.dir, "agent", "unasked.txt"), WriteText: "Written.", Answer: "Done."},
		realagent.Fixture{Prompt: "no JSON was found", Earlier: "Keep the receipts for seven years.", Answer: validAnswer},
		realagent.Fixture{Answer: "A title"},
	)
	f.writeConfig(botConfig(realEntry(t, realagent.OpenCode, model.URL, "dir: agent, effects: [read, write]")))
	srv := f.serve()
	p := runJSON[proposalOutput](f, 0, "flow", "draft", "Pay claims", "--from", skill)
	asked := srv.awaitEventType(p.Run, trace.Permission, "")
	wantEqual(t, "its request", asked.Kind+" "+asked.Status, "write denied")
	wantEqual(t, "unasked.txt", f.read("agent/unasked.txt"), "")
	wantContains(t, srv.traceText(p.Run, trace.Note), "asking again")
	f.run(0, "flow", "check", "flows/expense-claims.yaml", "--source", skill)
}
