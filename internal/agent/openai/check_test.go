package openai_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"errand/internal/agent"
	"errand/internal/agent/openai"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/test/testkit/memnet"
)

func TestCheck(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change       func(*openai.Settings)
		checks, says string
	}{
		"sound":         {func(*openai.Settings) {}, "reachable:true key:true model:true ", "scripted is listed"},
		"whole address": {func(s *openai.Settings) { s.URL += "/responses" }, "reachable:true key:true model:true ", "listed"},
		"wrong key":     {func(s *openai.Settings) { s.Key += "x" }, "reachable:true key:false ", "Bearer [secret]"},
		"wrong model":   {func(s *openai.Settings) { s.Model = "gone" }, "reachable:true key:true model:false ", "one of scripted"},
		"no /v1":        {func(s *openai.Settings) { s.URL = "http://model.test" }, "reachable:true model:false ", "ends in /v1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, server := settings(memoryURL), openaitest.New(t, openaitest.Echo)
			test.change(&s)
			var checks strings.Builder
			findings := openai.New(s, memnet.Serve(t, server)).Check(t.Context(), agent.CheckOptions{Fix: true})
			for _, finding := range findings {
				fmt.Fprintf(&checks, "%s:%v ", finding.Name, finding.OK)
			}
			if checks.String() != test.checks || !strings.Contains(findings[len(findings)-1].Detail, test.says) || len(server.Requests()) > 0 {
				t.Errorf("got %v, after %d prompts", findings, len(server.Requests()))
			}
		})
	}
}

func TestCheckTimesOut(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		a := inMemory(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		if got := a.Check(t.Context(), agent.CheckOptions{}); len(got) != 1 || got[0].OK || !strings.Contains(got[0].Detail, "in time") {
			t.Errorf("got %v", got)
		}
	})
}
