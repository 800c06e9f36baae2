//go:build unix

package openai_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/host/proc"
	"errand/internal/host/relay"
)

func relayed(t *testing.T, settings openai.Settings) agent.Agent {
	procs, err := proc.Open(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(procs.Close)
	return openai.NewRelayed(settings, &http.Client{Transport: &http.Transport{}}, relay.NewClient(procs))
}

func TestRelayedConformance(t *testing.T) {
	t.Parallel()
	agenttest.Run(t, agenttest.Harness{New: func(t *testing.T) agent.Agent {
		return relayed(t, settingsFor(openai.Defaults().API, openaitest.Start(t, conformanceScript).URL))
	}})
}

func TestLargeRequestsDoNotEndTheRelay(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprintf(w, `{"choices": [{"message": {"content": "%d"}, "finish_reason": "stop"}]}`, n>>20)
	}))
	defer server.Close()
	a := relayed(t, settingsFor(openai.Defaults().API, server.URL))
	var group sync.WaitGroup
	for _, mib := range []int{25, 25, 25, 25, 33} {
		group.Go(func() {
			if err := new(agenttest.Host).RunTurn(t.Context(), t, a, agent.Turn{Prompt: strings.Repeat("x", mib<<20)}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestARelayTellsWhyAServerCannotBeReached(t *testing.T) {
	t.Parallel()
	closed, untrusted := httptest.NewServer(nil), httptest.NewTLSServer(nil)
	closed.Close()
	defer untrusted.Close()
	for url, want := range map[string]string{closed.URL: "connection refused", untrusted.URL: "SSL_CERT_FILE"} {
		err := new(agenttest.Host).RunTurn(t.Context(), t, relayed(t, settingsFor(openai.Defaults().API, url)), agent.Turn{Prompt: "hi"})
		if !errors.Is(err, agent.ErrNotStarted) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
