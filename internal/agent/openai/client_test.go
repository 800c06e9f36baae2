package openai_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/test/testkit/memnet"
)

func TestWrongSettingsNameTheNextStep(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil func(*openai.Settings)
		says  []string
	}{
		"wrong key":   {func(s *openai.Settings) { s.Key += "x" }, []string{"HTTP 401", "Bearer [secret]", "check this agent's key"}},
		"no key":      {func(s *openai.Settings) { s.Key = "" }, []string{"HTTP 401", "set this agent's key"}},
		"wrong model": {func(s *openai.Settings) { s.Model = "gone" }, []string{"HTTP 404", "gone does not exist", "check this agent's model"}},
		"no /v1": {
			func(s *openai.Settings) { s.URL = "http://me:pw@model.test?key=k" },
			[]string{"ask http://model.test/chat/completions: HTTP 404", "ends in /v1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := settings(memoryURL)
			test.spoil(&s)
			_, err := ask(t, openai.New(s, memnet.Serve(t, openaitest.New(t, openaitest.Echo))), "hi")
			expectError(t, err, agent.ErrNotStarted, test.says...)
		})
	}
}

func TestFormsOfTheURL(t *testing.T) {
	t.Parallel()
	for suffix, want := range map[string]string{
		"/":                 "/v1/chat/completions",
		"/chat/completions": "/v1/chat/completions",
		"?api-version=1":    "/v1/chat/completions?api-version=1",
	} {
		client := memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != want {
				t.Errorf("%q led to %s, want %s", suffix, r.RequestURI, want)
			}
			raw(finish("stop")+done)(w, r)
		}))
		if _, err := ask(t, openai.New(settings(memoryURL+suffix), client), "hi"); err != nil {
			t.Error(err)
		}
	}
}

func TestServersThatCannotBeReached(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	_, err := ask(t, onLoopback(t, settings(untrusted.URL)), "hi")
	expectError(t, err, agent.ErrNotStarted, "certificate", "SSL_CERT_FILE")

	// The local end of a connection is a port that this test holds and that nothing listens on.
	held, err := net.Dial("tcp", untrusted.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	_, err = ask(t, onLoopback(t, settings("http://"+held.LocalAddr().String()+"/v1?key=hidden")), "hi")
	expectError(t, err, agent.ErrNotStarted, "reach the model's server", "check that the server is running")
	if strings.Contains(err.Error(), "hidden") {
		t.Errorf("%q holds the URL's query", err)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status int
		body   string
		mark   error
		says   string
	}{
		{400, strings.Repeat("x", 391) + openaitest.Key + "," + strings.Repeat("y", 1<<20), agent.ErrNotStarted, "x[secret],…"},
		{422, `{"detail":"too long"}`, agent.ErrNotStarted, "422: too long;"},
		{429, `{"error":"quota","message":"No credit left"}`, agent.ErrNotStarted, "429: No credit left;"},
		{301, "", agent.ErrNotStarted, "redirects to http://model.test/elsewhere,"},
		{500, "", nil, "Internal Server Error"},
		{504, "<html>a proxy's page</html>", agent.ErrCutOff, "504: Gateway Timeout;"},
	} {
		_, err := ask(t, inMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After-Ms", "0")
			if test.status == http.StatusMovedPermanently {
				w.Header().Set("Location", "/elsewhere?token=t")
			}
			w.WriteHeader(test.status)
			raw(test.body)(w, r)
		})), "hi")
		expectError(t, err, test.mark, test.says)
	}
}

func TestAsksAgainWithoutStreamOptions(t *testing.T) {
	t.Parallel()
	server := openaitest.New(t, func(request openaitest.Request) openaitest.Reply {
		if request.WantsUsage {
			return openaitest.Reply{Status: http.StatusUnprocessableEntity, Error: "unknown field stream_options"}
		}
		return openaitest.Echo(request)
	})
	a := inMemory(t, server)
	for range 2 {
		if host, err := ask(t, a, "hi"); err != nil || host.Text() != "hi" {
			t.Errorf("got %q, %v", host.Text(), err)
		}
	}
	if got := len(server.Requests()); got != 3 {
		t.Errorf("two turns made %d requests, want 3", got)
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	busy := func(status int, after string) openaitest.Reply {
		return openaitest.Reply{Status: status, RetryAfter: after, Error: "slow down"}
	}
	ok := openaitest.Say("hi")
	for name, test := range map[string]struct {
		script openaitest.Script
		waits  int
		took   time.Duration
		says   string
	}{
		"seconds":  {openaitest.Sequence(busy(429, "7"), busy(503, "0.5"), ok), 2, 7500 * time.Millisecond, ""},
		"date":     {openaitest.Sequence(busy(503, "Sat, 01 Jan 2000 00:00:30 GMT"), ok), 1, 30 * time.Second, ""},
		"for ever": {openaitest.Sequence(busy(429, "1")), 3, 3 * time.Second, "asked 4 times"},
		"too long": {openaitest.Sequence(busy(429, "3600"), ok), 0, 0, "a wait of 1h"},
		"absurd":   {openaitest.Sequence(busy(429, "1e300"), ok), 0, 0, "a wait of"},
		"not busy": {openaitest.Sequence(busy(400, "1"), ok), 0, 0, "slow down"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				host, err := ask(t, inMemory(t, openaitest.New(t, test.script)), "hi")
				if notes := agenttest.EventsOf[agent.Note](host); len(notes) != test.waits || time.Since(start) != test.took {
					t.Errorf("took %v, with notes %q", time.Since(start), notes)
				}
				if test.says != "" {
					expectError(t, err, agent.ErrNotStarted, test.says)
				} else if err != nil || host.Text() != "hi" {
					t.Errorf("got %q, %v", host.Text(), err)
				}
			})
		})
	}
}

func TestCancelEndsTheWaitToRetry(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		a := inMemory(t, openaitest.New(t, openaitest.Sequence(openaitest.Reply{Status: 429, RetryAfter: "60"})))
		start, cause := time.Now(), errors.New("stopped")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer cancel()
		err := new(agenttest.Host).RunTurn(ctx, t, a, agent.Turn{Prompt: "hi"})
		if !errors.Is(err, cause) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		sends []string // sent four minutes apart, followed by silence
		took  time.Duration
		fails bool
	}{
		"before the header":     {nil, 5 * time.Minute, true},
		"in the stream":         {[]string{hi}, 5 * time.Minute, true},
		"broken by keep-alives": {[]string{": ping\n\n", ": ping\n\n", hi}, 13 * time.Minute, true},
		"after the reason":      {[]string{hi + finish("stop")}, 2 * time.Second, false},
		"after the end mark":    {[]string{hi + finish("stop") + done}, 100 * time.Millisecond, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := ask(t, inMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					for i, text := range test.sends {
						time.Sleep(time.Until(start.Add(time.Duration(i) * 4 * time.Minute)))
						fmt.Fprint(w, text)
						w.(http.Flusher).Flush()
					}
					<-r.Context().Done()
				})), "hi")
				if took := time.Since(start); took != test.took {
					t.Errorf("took %v, want %v", took, test.took)
				}
				if test.fails {
					expectError(t, err, agent.ErrCutOff, "sent nothing for 5m", "idle_timeout")
				} else if err != nil {
					t.Error(err)
				}
			})
		})
	}
}
