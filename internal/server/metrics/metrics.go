// Package metrics serves Errand's metrics to Prometheus.
package metrics

import (
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"errand/internal/client"
	"errand/internal/core/run"
)

// A Recorder counts the runs that have ended since the server started. It is safe for concurrent use.
type Recorder struct {
	runs, tokens *prometheus.CounterVec
	duration     *prometheus.HistogramVec
}

// NewRecorder returns a Recorder with all counts at zero.
func NewRecorder() *Recorder {
	return &Recorder{
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "errand_runs_total", Help: "Runs that have ended.",
		}, []string{"source", "status"}),
		tokens: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "errand_tokens_total", Help: "Tokens of the runs that have ended.",
		}, []string{"agent", "direction"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "errand_run_duration_seconds", Help: "Time from a run's receipt to its end.",
			Buckets: []float64{0.01, 0.1, 1, 5, 15, 60, 300, 1800, 7200},
		}, []string{"source"}),
	}
}

// RecordRun counts a run that has ended.
func (m *Recorder) RecordRun(r run.Run) {
	// Every status starts at zero, so that Prometheus sees the first failure as an increase.
	for _, status := range []run.Status{run.Succeeded, run.Failed, run.Cancelled} {
		m.runs.WithLabelValues(r.Origin.Source, string(status)).Add(oneIf(r.Status == status))
	}
	m.duration.WithLabelValues(r.Origin.Source).Observe(max(0, r.Ended.Sub(r.Created).Seconds()))
	// An agent reports its own usage, and a counter panics on a negative number.
	for agent, usage := range r.Metadata.Usage {
		m.tokens.WithLabelValues(agent, "input").Add(max(0, float64(usage.InputTokens)))
		m.tokens.WithLabelValues(agent, "output").Add(max(0, float64(usage.OutputTokens)))
	}
}

// Handler serves the counts, the current state from getStatus, and the metrics of the Go runtime and the process.
func (m *Recorder) Handler(getStatus func() (client.Status, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := getStatus()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		// Each scrape has a new registry, so that a removed agent, channel or node leaves no series behind.
		registry := prometheus.NewRegistry()
		liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)}
		registry.MustRegister(m.runs, m.tokens, m.duration,
			collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(liveHeap)),
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		registerStatus(registry, status)
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

// registerStatus adds the gauges that describe the server's current state.
func registerStatus(registry prometheus.Registerer, s client.Status) {
	newGauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	newGauge("errand_build_info", "The version, as a label.", "version").WithLabelValues(s.Version).Set(1)
	newGauge("errand_database_bytes", "The database's size on disk.").WithLabelValues().Set(float64(s.DatabaseBytes))

	health := newGauge("errand_health", "1 for the state that /healthz reports.", "state")
	for _, state := range []string{"ok", "degraded", "failing"} {
		health.WithLabelValues(state).Set(oneIf(s.Health == state))
	}
	runs := newGauge("errand_runs_unfinished", "Runs that have not ended.", "status")
	for _, status := range []string{"queued", "running", "waiting", "interrupted"} {
		runs.WithLabelValues(status).Set(float64(s.Runs[status]))
	}
	deliveries := newGauge("errand_deliveries", "Messages to chats that the platform has not accepted.", "status")
	for _, status := range []string{"live", "due", "unknown", "held", "dead"} {
		deliveries.WithLabelValues(status).Set(float64(s.Deliveries[status]))
	}
	channels := newGauge("errand_channel_connected", "1 while a channel is connected.", "channel")
	for _, c := range s.Channels {
		channels.WithLabelValues(c.Name).Set(oneIf(c.Connected))
	}
	turns := newGauge("errand_agent_turns", "Turns that are running, or are waiting because of max_turns.", "agent", "state")
	for _, a := range s.Agents {
		turns.WithLabelValues(a.Name, "busy").Set(float64(a.Busy))
		turns.WithLabelValues(a.Name, "waiting").Set(float64(a.Waiting))
	}
	nodes := newGauge("errand_node_ready", "1 for a node that takes work and renews its lease on time.", "node")
	for _, n := range s.Nodes {
		nodes.WithLabelValues(n.Name).Set(oneIf(n.State == "ready"))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
