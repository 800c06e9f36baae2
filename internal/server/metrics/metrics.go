// Package metrics writes Errand's figures in Prometheus's text format. That takes a page of code, and
// spares every start the cost of the official client.
package metrics

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"

	"errand/internal/client"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// bounds are those of the histogram of a run's time, in seconds.
var bounds = [...]float64{0.01, 0.1, 1, 5, 15, 60, 300, 1800, 7200}

// A Meter counts what has happened since the start. Its zero value is ready, and safe for concurrent use.
type Meter struct {
	mu      sync.Mutex
	sources map[string]*tally
	tokens  map[string]trace.Usage
}

// A tally is the ended runs of one source.
type tally struct {
	byStatus map[run.Status]int
	within   [len(bounds)]int
	count    int
	seconds  float64
}

// Ended counts a run that has ended.
func (m *Meter) Ended(r run.Run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sources == nil {
		m.sources, m.tokens = map[string]*tally{}, map[string]trace.Usage{}
	}
	t := m.sources[r.Origin.Source]
	if t == nil {
		t = &tally{byStatus: map[run.Status]int{}}
		m.sources[r.Origin.Source] = t
	}
	seconds := max(0, r.Ended.Sub(r.Created).Seconds())
	t.byStatus[r.Status]++
	t.count, t.seconds = t.count+1, t.seconds+seconds
	for i, bound := range bounds {
		if seconds <= bound {
			t.within[i]++
		}
	}
	for name, usage := range r.Metadata.Usage {
		m.tokens[name] = m.tokens[name].Plus(usage)
	}
}

// Handler serves the counts, and the present state as status gives it.
func (m *Meter) Handler(status func() (client.Status, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		now, err := status()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		var p page
		p.state(now)
		m.write(&p)
		p.runtime()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = p.WriteTo(w) // the scraper has gone
	})
}

func (m *Meter) write(p *page) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sources := slices.Sorted(maps.Keys(m.sources))
	p.family("errand_runs_total", "counter", "Runs that have ended.")
	for _, source := range sources {
		for _, status := range []run.Status{run.Succeeded, run.Failed, run.Cancelled} {
			p.sample("", m.sources[source].byStatus[status], "source", source, "status", string(status))
		}
	}
	p.family("errand_run_duration_seconds", "histogram", "Time from a run's receipt to its end.")
	for _, source := range sources {
		t := m.sources[source]
		for i, bound := range bounds {
			p.sample("_bucket", t.within[i], "source", source, "le", fmt.Sprint(bound))
		}
		p.sample("_bucket", t.count, "source", source, "le", "+Inf")
		p.sample("_sum", t.seconds, "source", source)
		p.sample("_count", t.count, "source", source)
	}
	p.family("errand_tokens_total", "counter", "Tokens of the runs that have ended.")
	for _, name := range slices.Sorted(maps.Keys(m.tokens)) {
		p.sample("", m.tokens[name].InputTokens, "agent", name, "direction", "input")
		p.sample("", m.tokens[name].OutputTokens, "agent", name, "direction", "output")
	}
}

func (p *page) state(s client.Status) {
	p.family("errand_build_info", "gauge", "The version, as a label.")
	p.sample("", 1, "version", s.Version)
	p.family("errand_health", "gauge", "1 for the state that /healthz reports.")
	for _, health := range []string{"ok", "degraded", "failing"} {
		p.sample("", bit(s.Health == health), "state", health)
	}
	p.family("errand_runs_unfinished", "gauge", "Runs that have not ended.")
	for _, status := range []string{"queued", "running", "waiting", "interrupted"} {
		p.sample("", s.Runs[status], "status", status)
	}
	p.family("errand_deliveries", "gauge", "Messages to chats that the platform has not accepted.")
	for _, status := range []string{"live", "due", "unknown", "held", "dead"} {
		p.sample("", s.Deliveries[status], "status", status)
	}
	p.family("errand_channel_connected", "gauge", "1 while a channel is connected.")
	for _, c := range s.Channels {
		p.sample("", bit(c.Connected), "channel", c.Name)
	}
	p.family("errand_agent_turns", "gauge", "Turns that are at work, or wait for one of max_turns.")
	for _, a := range s.Agents {
		p.sample("", a.Busy, "agent", a.Name, "state", "busy")
		p.sample("", a.Waiting, "agent", a.Name, "state", "waiting")
	}
	if len(s.Nodes) > 0 {
		p.family("errand_node_ready", "gauge", "1 for a node that takes work and renews its lease on time.")
	}
	for _, n := range s.Nodes {
		p.sample("", bit(n.State == "ready"), "node", n.Name)
	}
	p.family("errand_database_bytes", "gauge", "The database's size on disk.")
	p.sample("", s.DatabaseBytes)
	p.family("process_start_time_seconds", "gauge", "When the server started, since 1970.")
	p.sample("", s.Since.Unix())
}

func (p *page) runtime() {
	samples := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	p.family("go_goroutines", "gauge", "Goroutines that exist.")
	p.sample("", samples[0].Value.Uint64())
	p.family("go_gc_heap_live_bytes", "gauge", "The heap that the last collection found in use.")
	p.sample("", samples[1].Value.Uint64())
}

func bit(on bool) int {
	if on {
		return 1
	}
	return 0
}

type page struct {
	bytes.Buffer
	name string
}

func (p *page) family(name, kind, help string) {
	p.name = name
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// sample writes a number of the current family. Its labels come as name and value.
func (p *page) sample(suffix string, value any, labels ...string) {
	var pairs []string
	for label := range slices.Chunk(labels, 2) {
		pairs = append(pairs, label[0]+`="`+labelEscapes.Replace(label[1])+`"`)
	}
	fmt.Fprintf(p, "%s%s %v\n", p.name+suffix, strings.TrimSuffix("{"+strings.Join(pairs, ",")+"}", "{}"), value)
}
