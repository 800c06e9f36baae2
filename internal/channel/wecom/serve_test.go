package wecom

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/test/testkit/memnet"
)

const sampleMessage = `{"msgid":"m","chattype":"single","from":{"userid":"u"},"msgtype":"text","text":{"content":"hello"}}`

func sampleEndpoint(log *strings.Builder) *Endpoint {
	settings := Settings{Mode: ModeCallback, Token: sampleToken, AESKey: sampleKey, URL: "https://wecom.test"}
	return newEndpoint(settings, &http.Client{}, slog.New(slog.NewTextHandler(log, nil)))
}

func signedPost(token, ciphertext string, age time.Duration) *http.Request {
	timestamp := fmt.Sprint(time.Now().Add(-age).Unix())
	query := url.Values{"msg_signature": {sign(token, timestamp, "n", ciphertext)}, "timestamp": {timestamp}, "nonce": {"n"}}
	return httptest.NewRequest(http.MethodPost, "/?"+query.Encode(), strings.NewReader(`{"encrypt":"`+ciphertext+`"}`))
}

func serve(e *Endpoint, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	e.ServeHTTP(w, r)
	return w
}

func TestURLVerificationWithTencentSample(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		v := vectors[0]
		time.Sleep(time.Until(time.Unix(1409659589, 0)))
		query := url.Values{"msg_signature": {v.signature}, "timestamp": {v.timestamp}, "nonce": {v.nonce}, "echostr": {v.ciphertext}}
		if w := serve(sampleEndpoint(new(strings.Builder)), httptest.NewRequest(http.MethodGet, "/?"+query.Encode(), nil)); w.Body.String() != v.plain {
			t.Errorf("got %d %q", w.Code, w.Body)
		}
	})
}

func TestOnlySignedCallbacksAreAccepted(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		e := sampleEndpoint(&log)
		seal := func(plain string) string { return e.key.encrypt([]byte(plain)) }
		good := seal(sampleMessage)
		if w := serve(e, signedPost(sampleToken, good, 0)); w.Code != http.StatusServiceUnavailable {
			t.Errorf("got %d before Listen", w.Code)
		}
		inbox := channeltest.Listen(t, e)
		inbox.WaitConnected()
		state := e.state.Swap(&channel.State{}) // Any use of it panics.

		for name, test := range map[string]struct {
			request *http.Request
			status  int
			says    string
		}{
			"another token":  {signedPost("another", good, 0), http.StatusForbidden, "check token"},
			"no signature":   {httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"encrypt":"`+good+`"}`)), http.StatusForbidden, "check token"},
			"unsigned poll":  {signedPost("another", seal(`{"msgtype":"stream","stream":{"id":"s"}}`), 0), http.StatusForbidden, "check token"},
			"unsigned echo":  {httptest.NewRequest(http.MethodGet, "/?echostr="+url.QueryEscape(good), nil), http.StatusForbidden, "check token"},
			"stale":          {signedPost(sampleToken, good, 11*time.Minute), http.StatusForbidden, "clock"},
			"early":          {signedPost(sampleToken, good, -11*time.Minute), http.StatusForbidden, "clock"},
			"another key":    {signedPost(sampleToken, aesKey{1}.encrypt([]byte(sampleMessage)), 0), http.StatusForbidden, "check aes_key"},
			"not JSON":       {httptest.NewRequest(http.MethodPost, "/", strings.NewReader("<xml>")), http.StatusBadRequest, ""},
			"not JSON after": {signedPost(sampleToken, seal("<xml>"), 0), http.StatusBadRequest, "malformed"},
			"no sender":      {signedPost(sampleToken, seal(`{"msgid":"m","msgtype":"text"}`), 0), http.StatusBadRequest, "lacks"},
			"too large":      {signedPost(sampleToken, strings.Repeat("A", maxBodyBytes), 0), http.StatusRequestEntityTooLarge, ""},
			"another method": {httptest.NewRequest(http.MethodPut, "/", nil), http.StatusMethodNotAllowed, ""},
			"another event":  {signedPost(sampleToken, seal(`{"msgtype":"event","event":{"eventtype":"enter_chat"}}`), 0), http.StatusOK, ""},
		} {
			if w := serve(e, test.request); w.Code != test.status || !strings.Contains(w.Body.String(), test.says) || inbox.Unseen() > 0 {
				t.Errorf("%s: got %d %q, and %d messages", name, w.Code, w.Body, inbox.Unseen())
			}
		}
		e.state.Store(state)
		if strings.Count(log.String(), "check token") != 1 {
			t.Errorf("log:\n%s", &log)
		}
		if w := serve(e, signedPost(sampleToken, good, 9*time.Minute)); w.Code != http.StatusOK || w.Body.Len() > 0 || inbox.NextMessage().Text != "hello" {
			t.Errorf("got %d %q", w.Code, w.Body)
		}
	})
}

func TestCachesAreBounded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var sent cardCache
		var urls []responseURL
		const count = max(maxURLs, maxCachedCards) + 1
		for i := range count {
			id := fmt.Sprint(i)
			urls = mergeURLs(urls, []responseURL{{URL: id, At: time.Now()}})
			sent.add(&card{TaskID: id})
		}
		if last := fmt.Sprint(count - 1); len(urls) != maxURLs || urls[maxURLs-1].URL != last || len(sent.recent) != maxCachedCards || sent.find(last) == nil {
			t.Errorf("%d URLs and %d cards", len(urls), len(sent.recent))
		}
		time.Sleep(time.Hour)
		if urls = mergeURLs(urls, []responseURL{{URL: "next", At: time.Now()}}); len(urls) != 1 {
			t.Errorf("after an hour, %d URLs", len(urls))
		}
	})
}

// FuzzCallback gives the same body to both modes.
func FuzzCallback(f *testing.F) {
	f.Add(sampleMessage)
	f.Add(`{"msgtype":"stream","stream":{"id":"s"}}`)
	f.Add(`{"msgid":"m","from":{"userid":"u"},"msgtype":"event","event":{"eventtype":"template_card_event","template_card_event":{"event_key":"k"}}}`)
	f.Add(`{"msgid":"m","chattype":"group","chatid":"g","from":{"userid":"u"},"msgtype":"mixed","mixed":{"msg_item":[{"msgtype":"image","image":{"url":"u"}}]},"quote":{"msgtype":"voice"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		c := newChannel(Settings{}, &http.Client{}, slog.New(slog.DiscardHandler))
		for _, cmd := range []string{cmdMessage, cmdEvent} {
			_ = c.handleFrame(nil, []byte(`{"body":`+body+`,"cmd":"`+cmd+`"}`))
		}
		_ = c.queue.Flush(t.Context(), channeltest.ReceiverFunc(func(messages []channel.Message) error {
			for _, m := range messages {
				if m.ID == "" || m.Sender == "" || m.ReplyTo.Chat == "" {
					t.Errorf("got %+v", m)
				}
			}
			return nil
		}))
		e := sampleEndpoint(new(strings.Builder))
		if w := serve(e, signedPost(sampleToken, e.key.encrypt([]byte(body)), 0)); w.Code == http.StatusForbidden {
			t.Errorf("got %q", w.Body)
		}
	})
}

func TestStalledBodyIsRefusedInTime(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		method string
		length int
		status int
		within time.Duration
	}{
		{http.MethodPost, 100, http.StatusRequestTimeout, 8 * time.Second},
		{http.MethodPost, maxBodyBytes + 1, http.StatusRequestEntityTooLarge, 0},
		{http.MethodGet, 100, http.StatusForbidden, 0},
		{http.MethodPut, 100, http.StatusMethodNotAllowed, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			transport := memnet.Serve(t, sampleEndpoint(new(strings.Builder))).Transport.(*http.Transport)
			conn, err := transport.DialContext(t.Context(), "tcp", "bot.test")
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			start := time.Now()
			_ = conn.SetReadDeadline(start.Add(10 * time.Second))
			fmt.Fprintf(conn, "%s / HTTP/1.1\r\nHost: bot.test\r\nContent-Length: %d\r\n\r\n{", test.method, test.length)
			reader := bufio.NewReader(conn)
			line, _ := reader.ReadString('\n')
			if !strings.Contains(line, fmt.Sprint(test.status)) || time.Since(start) > test.within {
				t.Errorf("%+v: got %q after %s", test, line, time.Since(start))
			}
			if _, err := io.Copy(io.Discard, reader); err != nil {
				t.Errorf("%+v: the connection was not closed: %v", test, err)
			}
		})
	}
}

func TestRefusalDoesNotGrowWithTheRequest(t *testing.T) {
	t.Parallel()
	e := sampleEndpoint(new(strings.Builder))
	var keys strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&keys, `"key%d":1,`, i)
	}
	digits := strings.Repeat("9", 1<<19)
	for _, body := range []string{"{" + keys.String() + `"msgid":"m"}`, `{"msgid":` + digits + `,"encrypt":` + digits + `}`, strings.Repeat("[", 1<<19)} {
		unsigned := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		for _, r := range []*http.Request{unsigned, signedPost(sampleToken, e.key.encrypt([]byte(body)), 0)} {
			if w := serve(e, r); w.Code/100 != 4 || w.Body.Len() > 200 {
				t.Errorf("%.40s: got %d with %d bytes", body, w.Code, w.Body.Len())
			}
		}
	}
}
