package openaiapi

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

const (
	// heartbeat is the interval of keep-alive writes. They stop clients and proxies from timing out while a
	// run is silent or waits for a person.
	heartbeat = 15 * time.Second
	// maxHeaderDelay is how long a response without streaming delays its status and headers. Some clients
	// wait only five minutes for the headers, and then retry.
	maxHeaderDelay = 4 * time.Minute
)

// writeAnswer waits for a run and writes its answer or its error. It reports whether the run ended or was
// interrupted while the client was connected.
func (h *handler) writeAnswer(ctx context.Context, w http.ResponseWriter, req apiRequest, c call, id string) (settled bool) {
	out := &sseWriter{w}
	if c.stream {
		return h.streamAnswer(ctx, out, req, c, id)
	}
	headerSent, start := false, time.Now()
	r, err := h.waitForRun(ctx, id, func() error { return nil }, func() error {
		headerSent = time.Since(start) >= maxHeaderDelay
		if !headerSent {
			return nil
		}
		w.Header().Set("Content-Type", "application/json")
		out.write("\n") // JSON may start with any amount of white space.
		return out.flush()
	})
	text, failure := answerOf(r, err, c.schema)
	status, body := http.StatusOK, req.response(r, text)
	if failure != nil {
		status, body = failure.status, failure.body()
	}
	if headerSent {
		_ = json.NewEncoder(w).Encode(body) // A write fails only if the client has disconnected.
	} else {
		writeJSON(w, status, body)
	}
	return err == nil
}

// waitForRun returns a run once it has ended or is interrupted. It calls onChange at the start and after each
// commit, and onHeartbeat at each heartbeat. An error from either callback ends the wait.
func (h *handler) waitForRun(ctx context.Context, id string, onChange, onHeartbeat func() error) (run.Run, error) {
	committed, stop := h.Events.Watch(id)
	defer stop()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		// The status is read first, so that onChange sees every event that led to that status.
		status, err := h.Runs.Status(id)
		if err == nil {
			err = onChange()
		}
		if err == nil && (status.Ended() || status == run.Interrupted) {
			return h.Runs.Get(id)
		}
		if err == nil {
			select {
			case <-committed:
			case <-ticker.C:
				err = onHeartbeat()
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		if err != nil {
			return run.Run{ID: id}, err
		}
	}
}

// answerOf returns the answer of a run after waitForRun, or the reason why there is no answer.
func answerOf(r run.Run, waitErr error, schema *flow.Schema) (string, *apiError) {
	switch {
	case waitErr != nil:
		return "", runError("run_lost", "run %s cannot be followed: %v", r.ID, waitErr)
	case r.Status == run.Cancelled:
		return "", runError("run_cancelled", "run %s was cancelled", r.ID)
	case r.Status == run.Failed:
		return "", runError("run_failed", "run %s failed: %s", r.ID, r.Error)
	case r.Status != run.Succeeded:
		return "", runError("run_interrupted", "run %s is interrupted: %s; `errand resolve` settles it", r.ID, r.Error)
	case schema == nil:
		return outputText(r), nil
	}
	data, err := schema.Find(outputText(r))
	var text []byte
	if err == nil {
		text, err = flow.Encode(data)
	}
	if err != nil {
		return "", runError("format_mismatch", "the answer of run %s does not fit the format: %v", r.ID, err)
	}
	return string(text), nil
}

// outputText returns a run's output: a string unchanged, and any other value as JSON.
func outputText(r run.Run) (text string) {
	if json.Unmarshal(r.Output, &text) != nil {
		return string(r.Output)
	}
	return text
}

// totalUsage adds up the tokens of all agents in a run.
func totalUsage(r run.Run) (sum trace.Usage) {
	for _, usage := range r.Metadata.Usage {
		sum = sum.Plus(usage)
	}
	return sum
}
