package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/core/trace"
)

// readEvents reads a run's event stream, starting after the events in seen. It appends events to seen until an
// event has the type last.
func (s *server) readEvents(id string, seen []trace.Event, last trace.Type) []trace.Event {
	s.t.Helper()
	var lastID string
	if len(seen) > 0 {
		lastID = strconv.FormatInt(seen[len(seen)-1].Seq, 10)
	}
	response := s.request("GET", "/api/runs/"+id+"/events", "", "Last-Event-ID", lastID)
	defer response.Body.Close()
	wantEqual(s.t, "Content-Type", response.Header.Get("Content-Type"), "text/event-stream")
	var fields string
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		data, isData := strings.CutPrefix(lines.Text(), "data: ")
		if !isData {
			fields += strings.TrimPrefix(lines.Text(), ":")
			continue
		}
		var e trace.Event
		check(s.t, json.Unmarshal([]byte(data), &e))
		wantEqual(s.t, "the event's fields", fields, fmt.Sprintf("id: %devent: %s", e.Seq, e.Type))
		seen, fields = append(seen, e), ""
		if e.Type == last {
			return seen
		}
	}
	check(s.t, lines.Err())
	return seen
}

func TestEventsResumeWithNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	f := newFixture(t, botConfig(acpEntry("")))
	srv := f.serve()
	// This prompt causes more events than the server reads in one batch.
	id := srv.startTurn("", "@@think hmm "+strings.Repeat("@@tool look found ", 300)+"@@count 50 "+gate.Directive("")+" @@say end")
	seen := srv.readEvents(id, nil, trace.Thought)
	seen = srv.readEvents(id, seen, trace.Text)
	turn := gate.Wait()

	srv = f.killAndRestart(srv)
	seen = srv.readEvents(id, seen, trace.StepAttached)
	turn.Pass()
	seen = srv.readEvents(id, seen, "")

	for i, e := range seen {
		if e.Seq != int64(i+1) {
			t.Fatalf("event %d has the number %d", i+1, e.Seq)
		}
	}
	wantEqual(t, "the last event", seen[len(seen)-1].Type, trace.RunEnded)
	wantEqual(t, "the streams equal the stored trace", toJSON(seen) == toJSON(srv.events(id)), true)
	wantEqual(t, "events in one stream", len(srv.readEvents(id, nil, "")), len(seen))
	wantEqual(t, "events after the end", len(srv.readEvents(id, seen, "")), len(seen))
}
