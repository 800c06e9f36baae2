package memnet_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"errand/internal/test/testkit/memnet"
)

func TestWebSocketInABubble(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		client := memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, nil)
			if err != nil {
				t.Error(err)
				return
			}
			time.Sleep(time.Hour)
			_ = conn.Write(r.Context(), websocket.MessageText, []byte("last words"))
			_ = conn.CloseNow()
		}))
		conn, _, err := websocket.Dial(t.Context(), "ws://any.test", &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial owns the body
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.CloseNow() }()

		began := time.Now()
		if err := conn.Write(t.Context(), websocket.MessageText, []byte("unread")); err != nil || time.Since(began) > 0 {
			t.Fatalf("a write that nobody reads took %s: %v", time.Since(began), err)
		}
		time.Sleep(2 * time.Hour)
		if _, got, err := conn.Read(t.Context()); string(got) != "last words" {
			t.Fatalf("read %q, %v; want what was written before the close", got, err)
		}
		if _, _, err := conn.Read(t.Context()); err == nil {
			t.Fatal("read past the close")
		}
	})
}
