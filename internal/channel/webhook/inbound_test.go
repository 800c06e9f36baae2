package webhook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook/webhooktest"
)

func receivedEvent(fields string) string {
	return `{"type":"message.received","data":{` + fields + `}}`
}

const validFields = `"id":"1","sender":"ann","text":"hi"`

func signedRequestAt(id string, at time.Time, body string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/channels/bridge", strings.NewReader(body))
	webhooktest.Sign(request.Header, id, at, []byte(body))
	return request
}

func signedRequest(body string) *http.Request { return signedRequestAt("event", time.Now(), body) }

func deliver(bot channel.Channel, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	bot.(http.Handler).ServeHTTP(response, request)
	return response
}

func wantStatus(t *testing.T, response *httptest.ResponseRecorder, status int, detail string) {
	t.Helper()
	var problem struct{ Detail string }
	_ = json.Unmarshal(response.Body.Bytes(), &problem)
	if response.Code != status || !strings.Contains(problem.Detail, detail) {
		t.Errorf("got %d %s, want %d and %q", response.Code, response.Body, status, detail)
	}
}

// runListening runs the test on a fake clock, with a bot that is listening.
func runListening(t *testing.T, test func(*testing.T, channel.Channel, *channeltest.Listener)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		bot := newBot(t, webhooktest.New())
		inbox := channeltest.Listen(t, bot)
		inbox.WaitConnected()
		test(t, bot, inbox)
	})
}

func TestOnlySignedRequestsAreAccepted(t *testing.T) {
	runListening(t, func(t *testing.T, bot channel.Channel, inbox *channeltest.Listener) {
		body, now := receivedEvent(validFields), time.Now()
		with := func(name, value string) *http.Request {
			request := signedRequest(body)
			request.Header.Set(name, value)
			return request
		}
		good := signedRequest(body).Header.Get("Webhook-Signature")
		altered := signedRequest(receivedEvent(`"id":"1","sender":"bob","text":"hi"`))
		altered.Header = signedRequest(body).Header
		for _, test := range []struct {
			request *http.Request
			detail  string
		}{
			{with("Webhook-Id", ""), "needs the headers"},
			{with("Webhook-Signature", ""), "needs the headers"},
			{with("Webhook-Id", "another"), "no signature matches"},
			{with("Webhook-Timestamp", fmt.Sprint(now.Unix()+1)), "no signature matches"},
			{with("Webhook-Timestamp", now.Format(time.RFC3339)), "whole seconds"},
			{with("Webhook-Signature", "v1,"), "no signature matches"},
			{with("Webhook-Signature", "v1a"+good[2:]), "no signature matches"},
			{altered, "no signature matches"},
			{signedRequestAt("a.b", now, body), "full stop"},
			{signedRequestAt("event", now.Add(-301*time.Second), body), "check the clock"},
			{signedRequestAt("event", now.Add(301*time.Second), body), "check the clock"},
		} {
			wantStatus(t, deliver(bot, test.request), http.StatusUnauthorized, test.detail)
		}
		wantStatus(t, deliver(bot, httptest.NewRequest(http.MethodGet, "/", nil)), http.StatusMethodNotAllowed, "POST")
		if inbox.Unseen() > 0 {
			t.Fatalf("took %+v", inbox.NextMessage())
		}

		for _, request := range []*http.Request{
			with("Webhook-Signature", "v1,b2xk v1a,b3RoZXI= "+good),
			signedRequestAt("event", now.Add(-300*time.Second), body),
			signedRequestAt("event", now.Add(300*time.Second), body),
		} {
			wantStatus(t, deliver(bot, request), http.StatusNoContent, "")
			inbox.NextMessage()
		}
	})
}

func TestMalformedMessagesAreExplained(t *testing.T) {
	runListening(t, func(t *testing.T, bot channel.Channel, inbox *channeltest.Listener) {
		attached := func(url string) string { return receivedEvent(validFields + `,"attachments":[{"url":"` + url + `"}]`) }
		for body, detail := range map[string]string{
			`{"type":`: "not JSON",
			`[]`:       "must be an object",
			`{"type":"message.send","data":{` + validFields + `}}`:                   `"message.received"`,
			`{"type":"message.received","data":[]}`:                                  "data must be an object",
			receivedEvent(`"id":1,"sender":"ann","text":"hi"`):                       "data.id must be a string",
			receivedEvent(`"sender":"ann","text":"hi"`):                              "required",
			receivedEvent(`"id":"1","sender":"ann","txet":"hi"`):                     "needs one of text",
			receivedEvent(validFields + ",\"quote\":\"\xff\""):                       "not UTF-8",
			receivedEvent(validFields + `,"group":"ann"`):                            "must differ",
			receivedEvent(validFields + `,"thread":"a\nb"`):                          "data.thread must have no control",
			receivedEvent(validFields + `,"group":"` + stringOfLength(257) + `"`):    "data.group may have at most 256",
			receivedEvent(validFields + `,"context":"` + stringOfLength(4097) + `"`): "data.context may have at most 4096",

			receivedEvent(validFields + `,"attachments":[` + strings.Repeat(`{"url":"a"},`, 32) + `{"url":"a"}]`): "at most 32",

			attached(""):                            "must be a URL",
			attached("http://me@bridge.test/f"):     "no user",
			attached("http://other.test/f"):         "scheme, host and port",
			attached("//bridge.test.other.test/f"):  "scheme, host and port",
			attached("http://bridge.test:8080/f"):   "scheme, host and port",
			attached("https://bridge.test:80/file"): "scheme, host and port",
		} {
			wantStatus(t, deliver(bot, signedRequest(body)), http.StatusUnprocessableEntity, detail)
		}
		wantStatus(t, deliver(bot, signedRequest(receivedEvent(validFields+`,"quote":"`+stringOfLength(1<<20)+`"`))), http.StatusRequestEntityTooLarge, "1048576")
		if inbox.Unseen() > 0 {
			t.Fatalf("took %+v", inbox.NextMessage())
		}
		wantStatus(t, deliver(bot, signedRequest(attached("HTTP://Bridge.test:80/f"))), http.StatusNoContent, "")
	})
}

func stringOfLength(n int) string { return strings.Repeat("x", n) }

func TestOptionalAndUnknownFields(t *testing.T) {
	runListening(t, func(t *testing.T, bot channel.Channel, inbox *channeltest.Listener) {
		body := `{"type":"message.received","timestamp":"2026-01-01T00:00:00Z","data":{` + validFields + `,"context":"token","ambient":true,"group":null,"mood":{}}}`
		wantStatus(t, deliver(bot, signedRequest(body)), http.StatusNoContent, "")
		if m := inbox.NextMessage(); m.Ambient || m.ReplyTo != (channel.Address{Chat: "ann", Reply: "token"}) {
			t.Errorf("got %+v", m)
		}
	})
}

func TestStatusIs503IfNotStored(t *testing.T) {
	runListening(t, func(t *testing.T, bot channel.Channel, inbox *channeltest.Listener) {
		inbox.Failing.Store(true)
		wantStatus(t, deliver(bot, signedRequest(receivedEvent(validFields))), http.StatusServiceUnavailable, "could not be stored")
		inbox.Failing.Store(false)
		inbox.Stop()
		for _, notListening := range []channel.Channel{bot, newBot(t, webhooktest.New())} {
			wantStatus(t, deliver(notListening, signedRequest(receivedEvent(validFields))), http.StatusServiceUnavailable, "not listening")
		}
	})
}

type slowInbox struct{ channeltest.ReceiverFunc }

func (slowInbox) Connected() {}

func TestEachChatIsStoredInOrder(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		bot, began := newBot(t, webhooktest.New()), time.Now()
		var stored sync.Map
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() {
			_ = bot.Listen(ctx, slowInbox{func(messages []channel.Message) error {
				time.Sleep(time.Second)
				stored.Store(messages[0].ID, time.Since(began))
				return nil
			}})
			stored.Store("Listen", time.Since(began))
		})
		for _, id := range []string{"a1", "a2", "b1", "a3"} {
			synctest.Wait()
			running.Go(func() {
				response := deliver(bot, signedRequest(receivedEvent(fmt.Sprintf(`"id":%q,"sender":%q,"text":"hi"`, id, id[:1]))))
				if _, found := stored.Load(id); !found || response.Code != http.StatusNoContent {
					t.Errorf("%s was answered %d (stored: %t)", id, response.Code, found)
				}
			})
		}
		synctest.Wait()
		stop()
		running.Wait()
		for id, seconds := range map[string]int{"a1": 1, "a2": 2, "a3": 3, "b1": 1, "Listen": 3} {
			if at, _ := stored.Load(id); at != time.Duration(seconds)*time.Second {
				t.Errorf("%s was done after %v", id, at)
			}
		}
	})
}
