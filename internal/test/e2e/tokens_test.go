package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/test/testkit/postgres"
	"errand/internal/text/redact"
)

const (
	tokenHolders = "people:\n  ann: {name: Ann, email: ann@example.com}\n  vic: {role: viewer}\n  olga: {role: owner}\n"
	// unansweredFlow waits until its question is answered.
	unansweredFlow = "name: waiting\nsteps:\n  - {id: go, ask: Go on}\n"
)

func TestTokenCommands(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tokenHolders)
	stdout, stderr := f.run(0, "token", "create", "ann", "--expires", "90d", "--note", "laptop")
	secret := strings.TrimSuffix(stdout, "\n")
	wantEqual(t, "the output, masked", redact.New().String(secret), redact.Mask)
	wantAbsent(t, stderr, secret)
	f.run(1, "token", "create", "nobody")
	f.run(2, "token", "create", "")
	f.run(2, "token", "create", "ann", "--expires", "0s")
	f.run(2, "token", "create", "ann", "--expires", "soon")

	srv := f.serve()
	srv.issueToken("vic", "")
	teammate := newFixture(t, "")
	teammate.env = append(teammate.env, "ERRAND_URL="+srv.url, "ERRAND_TOKEN="+secret)
	own := runJSON[client.Page[client.Token]](teammate, 0, "token", "list").Items
	if len(own) != 1 || own[0].Person != "ann" || own[0].Note != "laptop" || !own[0].Current || own[0].Used.IsZero() {
		t.Fatalf("ann's tokens: %+v", own)
	}
	stdout, _ = teammate.run(0, "ask", "hello from afar")
	wantContains(t, stdout, "hello from afar")
	stdout, _ = teammate.run(0, "status")
	wantAbsent(t, stdout, "/signin")
	teammate.run(2, "stop")
	if _, err := os.Stat(teammate.dataDir()); err == nil {
		t.Error("the teammate's commands made a data directory")
	}
	all := runJSON[client.Page[client.Token]](f, 0, "token", "list").Items
	wantEqual(t, "everyone's tokens", len(all), 2)
	wantEqual(t, "the stored use, after more requests", all[1].Used.Equal(own[0].Used), true)

	files, _ := filepath.Glob(filepath.Join(f.dataDir(), "*.db*"))
	var stored []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		stored = append(stored, content...)
	}
	wantEqual(t, "the database has the note", strings.Contains(string(stored), "laptop"), true)
	wantEqual(t, "the database has the secret", strings.Contains(string(stored), secret), false)

	f.run(0, "token", "revoke", own[0].ID)
	_, stderr = teammate.run(1, "runs")
	wantContains(t, stderr, "ERRAND_TOKEN", "revoked")
	wantContains(t, srv.auditLog(), "owner token.create "+own[0].ID+" for ann", "owner token.revoke "+own[0].ID+" of ann")
}

func TestPeopleHandleOnlyTheirOwnTokens(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, tokenHolders).serve()
	ann, vic := srv.issueToken("ann", "1h"), srv.issueToken("vic", "")
	me := func(response apiResponse) string { return toJSON(decodeBody[client.Me](t, response, 200)) }
	wantEqual(t, "the API token", me(srv.request("GET", "/api/me", "")), `{"name":"owner","role":"owner","ids":[]}`)
	wantEqual(t, "ann", me(srv.requestWith(ann, "GET", "/api/me", "")), `{"name":"ann","full_name":"Ann","email":"ann@example.com","role":"member","ids":[]}`)

	for _, other := range []string{"vic", "owner", "nobody"} {
		wantProblem(t, srv.requestWith(ann, "POST", "/api/tokens", `{"person":"`+other+`"}`), 403, "only an owner")
	}
	wantProblem(t, srv.requestWith(ann, "DELETE", "/api/tokens/"+vic.ID, ""), 404)
	wantProblem(t, srv.requestWith(ann, "POST", "/api/tokens", `{"expires":"2h"}`), 403, "your own token expires")
	child := decodeBody[client.NewToken](t, srv.requestWith(ann, "POST", "/api/tokens", `{}`), 201)
	if child.Person != "ann" || child.Expires.IsZero() || child.Expires.After(ann.Expires) {
		t.Errorf("a token that expires at %v made %+v", ann.Expires, child.Token)
	}
	wantEqual(t, "a token revokes itself", srv.requestWith(ann, "DELETE", "/api/tokens/"+ann.ID, "").StatusCode, http.StatusNoContent)
	wantEqual(t, "the revoked token", srv.requestWith(ann, "GET", "/api/me", "").StatusCode, 401)
	wantEqual(t, "the other token", srv.requestWith(child, "GET", "/api/me", "").StatusCode, 200)

	response, _ := srv.browserRequest("POST", "/signin?code="+child.Secret)
	wantEqual(t, "a token as a link's code", response.StatusCode, 401)
	cookie, _ := srv.signIn()
	_, session, _ := strings.Cut(cookie, "=")
	wantEqual(t, "a cookie as a token", srv.requestWith(client.NewToken{Secret: session}, "GET", "/api/me", "").StatusCode, 401)

	for range 49 {
		srv.issueToken("vic", "")
	}
	wantProblem(t, srv.requestWith(vic, "POST", "/api/tokens", `{}`), 409, "50 tokens")
}

// openStream follows a run with a token. The function that it returns waits until the stream is cut.
func (s *server) openStream(issued client.NewToken, run string) (awaitCut func()) {
	s.t.Helper()
	response := s.requestWith(issued, "GET", "/api/runs/"+run+"/events", "")
	wantEqual(s.t, "the stream's status", response.StatusCode, 200)
	return func() {
		s.t.Helper()
		_, err := io.ReadAll(response.Body)
		wantEqual(s.t, "the end of "+issued.Person+"'s stream", err, io.ErrUnexpectedEOF)
	}
}

func TestOpenRequestsEndWithTheirAccess(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tokenHolders)
	srv := f.serve()
	run := srv.startDraft(unansweredFlow)
	question := srv.awaitQuestion(run, 1)
	untouched := srv.requestWith(srv.issueToken("owner", ""), "GET", "/api/runs/"+run+"/events", "")
	awaitExpiry := srv.openStream(srv.issueToken("vic", "3s"), run)
	awaitExpiry()

	revoked := srv.issueToken("olga", "")
	awaitCut := srv.openStream(revoked, run)
	waiting := make(chan apiResponse, 1)
	go func() {
		defer close(waiting)
		waiting <- srv.requestWith(revoked, "POST", "/api/runs?wait=true", toJSON(client.RunRequest{Draft: &client.Draft{File: "draft.yaml", Source: unansweredFlow}}))
	}()
	pollUntil(t, "the waiting request has its run", func() bool {
		return len(decodeBody[client.Page[client.Run]](t, srv.request("GET", "/api/runs", ""), 200).Items) == 2
	})
	check(t, srv.api.RevokeToken(t.Context(), revoked.ID))
	awaitCut()
	wantProblem(t, <-waiting, 401, "your access ended")

	olga, vic := srv.issueToken("olga", ""), srv.issueToken("vic", "")
	awaitLowered, awaitRemoved := srv.openStream(olga, run), srv.openStream(vic, run)
	f.writeConfig("people:\n  olga: {role: member}\n")
	awaitLowered()
	awaitRemoved()
	wantEqual(t, "the run, for a member", srv.requestWith(olga, "GET", "/api/runs/"+run, "").StatusCode, 404)
	wantEqual(t, "a removed person", srv.requestWith(vic, "GET", "/api/me", "").StatusCode, 401)

	pollUntil(t, "the removed person's tokens are revoked", func() bool { return strings.Contains(srv.auditLog(), "token.revoke vic") })
	f.writeConfig(tokenHolders)
	pollUntil(t, "the people are back", func() bool { return srv.requestWith(olga, "GET", "/api/runs/"+run, "").StatusCode == http.StatusOK })
	wantEqual(t, "the token of an earlier person with that name", srv.requestWith(vic, "GET", "/api/me", "").StatusCode, 401)

	srv.answer(question, "yes")
	_, err := io.ReadAll(untouched.Body)
	check(t, err)
}

func TestRevokingEndsAStreamOnAnotherNode(t *testing.T) {
	t.Parallel()
	database := postgres.Start(t).Database()
	a, b := startNode(t, "a", database, tokenHolders), startNode(t, "b", database, tokenHolders)
	vic := a.issueToken("vic", "1h")
	awaitCut := b.openStream(vic, a.startDraft(unansweredFlow))
	wantEqual(t, "vic's tokens", len(decodeBody[client.Page[client.Token]](t, b.requestWith(vic, "GET", "/api/tokens", ""), 200).Items), 1)
	check(t, a.api.RevokeToken(t.Context(), vic.ID))
	awaitCut()
	wantEqual(t, "the revoked token", b.requestWith(vic, "GET", "/api/me", "").StatusCode, 401)
}
