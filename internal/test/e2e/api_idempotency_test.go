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
	f := newFixture(t, chat.channelConfig("agent: echo"))
	srv := f.serveHealthy()
	send := func() []client.Delivery {
		body := toJSON(client.SendRequest{To: "chat/" + userAlice, Text: "once"})
		return decodeBody[client.Page[client.Delivery]](t, srv.request("POST", "/api/messages?wait=true", body, "Idempotency-Key", "k"), http.StatusCreated).Items
	}
	chat.Say(userAlice, "hello")
	chat.awaitText(userAlice, "hello")
	first := send()

	srv.kill()
	f.writeConfig("")
	srv = f.serve()
	wantEqual(t, "the repeat after the channel was removed", send()[0].ID, first[0].ID)

	// A short retention removes the deliveries while their key is still known.
	srv.kill()
	f.writeConfig(chat.channelConfig("agent: echo"))
	db, err := sql.Open("sqlite", filepath.Join(f.dir, "..", "data", "errand.db"))
	check(t, err)
	_, err = db.Exec(`DELETE FROM deliveries`)
	check(t, err)
	check(t, db.Close())
	srv = f.serveHealthy()
	wantEqual(t, "the deliveries of the repeat", len(send()), 0)
	chat.wantChat(userAlice, "hello", "once")
}

func TestRepeatedRunAfterItsFlowIsWithdrawn(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	decodeBody[client.Flow](t, srv.request("POST", "/api/flows", toJSON(client.Draft{File: "f.yaml", Source: "steps: [{id: a, set: 1}]"})), http.StatusOK)
	post := func(body string) apiResponse { return srv.request("POST", "/api/runs", body, "Idempotency-Key", "k") }
	first := decodeBody[client.Run](t, post(`{"flow": "f"}`), http.StatusCreated)
	wantEqual(t, "withdrawing", srv.request("DELETE", "/api/flows/f", "").StatusCode, http.StatusNoContent)
	wantEqual(t, "the repeat", decodeBody[client.Run](t, post(`{"flow": "f"}`), http.StatusOK).ID, first.ID)
	wantProblem(t, post(`{"flow": "other"}`), http.StatusUnprocessableEntity, first.ID)
}
