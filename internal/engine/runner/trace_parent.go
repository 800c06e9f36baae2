package runner

import (
	"errand/internal/core/trace"
)

// traceParent returns the traceparent header for what the attempt calls, or "". If the run is not exported, its
// caller's header is passed on unchanged, so that the trace has no gap.
func (a *attempt) traceParent() string {
	if span := trace.ParseParent(a.run.Origin.TraceParent).Span(a.run.ID, a.task.Path); a.deps.ExportsTraces && span.Sampled {
		return span.String()
	}
	return a.run.Origin.TraceParent
}

// TraceParent returns the traceparent header for a run that the turn starts, or "".
func (t *Turn) TraceParent() string { return t.host.traceParent() }
