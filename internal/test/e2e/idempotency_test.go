package e2e

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"testing"

	"errand/internal/client"
)

func TestRepeatedMessageAfterRetention(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	s := newSite(t, chat.channel("agent: echo"))
	srv := s.online()
	send := func() []client.Delivery {
		body := inline(client.SendRequest{To: "chat/" + userAlice, Text: "once"})
		return bodyOf[client.Page[client.Delivery]](t, srv.request("POST", "/api/messages?wait=true", body, "Idempotency-Key", "k"), http.StatusCreated).Items
	}
	chat.Say(userAlice, "hello")
	chat.shows(userAlice, "hello")
	first := send()

	srv.kill()
	s.configure("")
	srv = s.serve()
	wantEqual(t, "the repeat after the channel was removed", send()[0].ID, first[0].ID)

	// A short retention removes the deliveries while their key is still known.
	srv.kill()
	s.configure(chat.channel("agent: echo"))
	db, err := sql.Open("sqlite", filepath.Join(s.dir, "..", "data", "errand.db"))
	check(t, err)
	_, err = db.Exec(`DELETE FROM deliveries`)
	check(t, err)
	check(t, db.Close())
	srv = s.online()
	wantEqual(t, "the deliveries of the repeat", len(send()), 0)
	chat.wantChat(userAlice, "hello", "once")
}

func TestRepeatedRunAfterItsFlowIsWithdrawn(t *testing.T) {
	t.Parallel()
	srv := newSite(t, "").serve()
	bodyOf[client.Flow](t, srv.request("POST", "/api/flows", inline(client.Draft{File: "f.yaml", Source: "steps: [{id: a, set: 1}]"})), http.StatusOK)
	post := func(body string) apiResponse { return srv.request("POST", "/api/runs", body, "Idempotency-Key", "k") }
	first := bodyOf[client.Run](t, post(`{"flow": "f"}`), http.StatusCreated)
	wantEqual(t, "withdrawing", srv.request("DELETE", "/api/flows/f", "").StatusCode, http.StatusNoContent)
	wantEqual(t, "the repeat", bodyOf[client.Run](t, post(`{"flow": "f"}`), http.StatusOK).ID, first.ID)
	wantProblem(t, post(`{"flow": "other"}`), http.StatusUnprocessableEntity, first.ID)
}
