// Package telemetry exports each run that has ended as an OpenTelemetry trace. It builds the spans from the store, in
// the background, so a run never waits for it.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
)

const (
	// maxQueued is how many runs may wait for the collector. Further runs are not exported.
	maxQueued = 10_000
	// batchDelay is how long a run waits for others, to share a request with them.
	batchDelay = time.Second
	// maxBatchSize is the size in bytes at which a request is sent.
	maxBatchSize = 1 << 20
	// deliveryTimeout is how long a run waits for its messages to reach their chats.
	deliveryTimeout = 30 * time.Second
	// closeTimeout is how long Close tries to export the remaining runs.
	closeTimeout = time.Second
)

// Deps are the exporter's dependencies.
type Deps struct {
	Version    string
	Runs       store.Runs
	Events     store.Events
	Deliveries store.Deliveries
	HTTP       *http.Client
	Log        *slog.Logger
}

// An Exporter sends traces to one collector.
type Exporter struct {
	deps      Deps
	settings  *Settings
	collector *collector

	// queue holds the ids of runs. dropped counts those for which it had no room.
	queue   chan string
	dropped atomic.Int64
	// closing ends the waits for more runs and for deliveries. cancel ends all work.
	closing, done chan struct{}
	cancel        context.CancelFunc

	batch     []*tracepb.Span
	batchSize int
}

// Start returns an exporter that works until Close.
func Start(settings *Settings, deps Deps) *Exporter {
	e := &Exporter{deps: deps, settings: settings, queue: make(chan string, maxQueued), closing: make(chan struct{}), done: make(chan struct{})}
	e.collector = newCollector(settings, deps, e.closing)
	ctx, cancel := context.WithCancel(context.Background())
	e.cancel = cancel
	go e.work(ctx)
	return e
}

// OnRunEnd queues a run, unless its caller has chosen not to sample it. It does not block.
func (e *Exporter) OnRunEnd(r run.Run) {
	if !trace.ParseParent(r.Origin.TraceParent).Span(r.ID, "").Sampled {
		return
	}
	select {
	case e.queue <- r.ID:
	default:
		e.dropped.Add(1)
	}
}

// Close exports what it can within closeTimeout.
func (e *Exporter) Close() {
	defer e.cancel()
	defer time.AfterFunc(closeTimeout, e.cancel).Stop()
	close(e.closing)
	<-e.done
	e.deps.HTTP.CloseIdleConnections()
}

func (e *Exporter) work(ctx context.Context) {
	defer close(e.done)
	var ids []string
	for isClosing := false; !isClosing; {
		if len(ids) == 0 {
			select {
			case id := <-e.queue:
				ids = append(ids, id)
			case <-e.closing:
			}
		}
		select {
		case <-time.After(batchDelay):
		case <-e.closing:
			isClosing = true
		}
		for len(e.queue) > 0 && len(ids) < maxQueued {
			ids = append(ids, <-e.queue)
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return ctx.Err() != nil || e.export(ctx, id, !isClosing) })
		e.flush(ctx)
		if dropped := e.dropped.Swap(0); dropped > 0 {
			e.deps.Log.Warn("some runs were not exported as traces, because too many were waiting for the collector", "runs", dropped)
		}
	}
}

// export adds a run's spans to the batch. It returns false if the run should first wait for its deliveries.
func (e *Exporter) export(ctx context.Context, id string, mayWait bool) bool {
	deliveries, err := e.deps.Deliveries.ListOfRun(id, "", maxSpans)
	var r run.Run
	if err == nil {
		r, err = e.deps.Runs.Get(id)
	}
	isPending := func(d domain.Delivery) bool { return d.Ended.IsZero() }
	if err == nil && mayWait && time.Since(r.Ended) < deliveryTimeout && slices.ContainsFunc(deliveries, isPending) {
		return false
	}
	var spans []*tracepb.Span
	if err == nil {
		spans, err = e.buildSpans(r, deliveries)
	}
	if err != nil {
		e.deps.Log.Warn("cannot read a run to export it as a trace", "run", id, "error", err)
	}
	for _, span := range spans {
		e.batch = append(e.batch, span)
		if e.batchSize += proto.Size(span); e.batchSize >= maxBatchSize {
			e.flush(ctx)
		}
	}
	return true
}

func (e *Exporter) flush(ctx context.Context) {
	if len(e.batch) > 0 {
		e.collector.send(ctx, e.batch)
	}
	e.batch, e.batchSize = nil, 0
}
