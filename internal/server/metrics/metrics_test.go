package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

func TestScrape(t *testing.T) {
	recorder := NewRecorder()
	ended := run.Run{Origin: run.Origin{Source: "chat"}}
	ended.Status = run.Succeeded
	ended.Metadata.Usage = map[string]trace.Usage{"bot": {InputTokens: 7, OutputTokens: -1}}
	recorder.RecordRun(ended)
	status := client.Status{
		Version: "1.2", Health: "ok", Agents: []client.AgentStatus{{Name: "bot", Busy: 2}},
		Channels: []client.ChannelStatus{{Name: "work"}}, Nodes: []client.NodeStatus{{Name: "a", State: "ready"}},
	}
	handler := recorder.Handler(func() (client.Status, error) { return status, nil })
	scrape := func() string {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return response.Body.String()
	}

	page := scrape()
	for _, want := range []string{
		`errand_runs_total{source="chat",status="succeeded"} 1`, `errand_runs_total{source="chat",status="failed"} 0`,
		`errand_run_duration_seconds_bucket{source="chat",le="0.01"} 1`, `errand_tokens_total{agent="bot",direction="output"} 0`,
		`errand_build_info{version="1.2"} 1`, `errand_health{state="failing"} 0`, `errand_runs_unfinished{status="queued"} 0`,
		`errand_deliveries{status="dead"} 0`, `errand_channel_connected{channel="work"} 0`, `errand_agent_turns{agent="bot",state="busy"} 2`,
		`errand_node_ready{node="a"} 1`, "errand_database_bytes 0", "process_start_time_seconds ", "go_goroutines ", "go_gc_heap_live_bytes ",
	} {
		if !strings.Contains(page, "\n"+want) {
			t.Errorf("no %s in:\n%s", want, page)
		}
	}
	status.Channels = nil
	if strings.Contains(scrape(), "errand_channel_connected") {
		t.Error("a removed channel is still reported")
	}
}
