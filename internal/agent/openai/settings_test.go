package openai_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/core/setting"
	"errand/internal/test/testkit/memnet"
)

func TestATurnsSettingsAndInstructionsAreSent(t *testing.T) {
	inEachDialect(t, func(t *testing.T, api string) {
		s := settingsFor(api, memoryURL)
		s.System, s.Effort = "You are a clerk.", "low"
		bodies := make(chan []byte, 1)
		a := openai.New(s, memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
			w.WriteHeader(http.StatusBadRequest)
		})))
		defer a.Close()
		turn := agent.Turn{Prompt: "hi", Instructions: "Be brief.", Settings: setting.Values{Model: "other", Effort: "high"}}
		_ = new(agenttest.Host).RunTurn(t.Context(), t, a, turn) // Only the request matters.

		body, effort := string(<-bodies), map[string]string{openai.Chat: `"reasoning_effort":"high"`, openai.Responses: `"reasoning":{"effort":"high"}`}
		for _, want := range []string{`"model":"other"`, `"You are a clerk.\n\nBe brief."`, effort[api]} {
			if !strings.Contains(body, want) {
				t.Errorf("%s lacks %s", body, want)
			}
		}
	})
}
