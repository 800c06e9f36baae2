package openaiapi_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"errand/internal/core/run"
)

const streaming = `, "stream": true`

func TestCommentaryIsSeparatedFromTheAnswer(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		for _, c := range []struct{ script, answer, streamed, phases string }{
			{"It |1s|is.", "It is.", "It is.", "final_answer"},
			{"tool|1s|It is.", "It is.", "It is.", "final_answer"},
			{`Let me look.|tool| |1s|\nIt |1s|is.`, "It is.", "Let me look.\n\nIt is.", "commentary final_answer"},
			{"Looking.|tool|Reading.|tool|Three.", "Three.", "Looking.\n\nReading.\n\nThree.", "commentary commentary final_answer"},
			{"Looking.|tool|It drops a table.|tool|Done.", "It drops a table.\n\nDone.", "Looking.\n\nIt drops a table.\n\nDone.", "commentary final_answer"},
			{"It drops a table.|tool|Looking.|tool|Done.", "It drops a table.\n\nDone.", "It drops a table.\n\nLooking.\n\nDone.", "final_answer"},
			{`Done.|tool|\n`, "Done.", "Done.", "final_answer"},
			{"tool|", "", "", "final_answer"},
		} {
			for _, body := range requestBodies(c.script, "") {
				equal(t, body, f.post(body).answer(), c.answer)
			}
			var stream reply
			for _, body := range requestBodies(c.script, streaming) {
				stream = f.post(body)
				equal(t, body, f.streamed(stream), c.streamed)
			}
			var phases []string
			events := f.events(stream)
			for i, event := range events {
				equal(t, "the sequence number", event.Sequence, i)
				if event.Type == "response.output_item.done" {
					phases = append(phases, event.Item.Phase)
				}
			}
			equal(t, "the phases", strings.Join(phases, " "), c.phases)
			whole := events[len(events)-1].Response
			equal(t, "the response", whole.answer(), c.answer)
			equal(t, "its message", whole.Output[0].ID, events[len(events)-2].Item.ID)
		}
	})
}

func TestStreamIsCompleteWhenTheTraceIsTruncated(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		equal(t, "the rest", f.streamed(f.post(requestBodies("It |overflow|is.", streaming)[0])), "It is.")
		equal(t, "the whole", f.streamed(f.post(requestBodies("Look.|overflow|tool|It is.", streaming)[0])), "Look.\n\nIt is.")
	})
}

func TestStreamSendsKeepAlives(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		for _, body := range requestBodies("early|61s|late", streaming) {
			stream := f.post(body).text
			between := stream[strings.Index(stream, "early"):strings.Index(stream, "late")]
			equal(t, "keep-alives", strings.Count(between, ": keep-alive\n\n"), 4)
		}
	})
}

func TestFailedRun(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		for _, body := range requestBodies("3m|fail", "") {
			r := f.post(body)
			equal(t, "the status", r.status, http.StatusFailedDependency)
			equal(t, "X-Should-Retry", r.header.Get("X-Should-Retry"), "false")
			contains(t, r.Error.Message, r.header.Get("X-Request-Id"), "out of credit")
		}
		for _, body := range requestBodies("half|fail", streaming) {
			stream := f.post(body)
			contains(t, stream.text, "half", "run_failed")
			if strings.Contains(stream.text, "[DONE]") || strings.Contains(stream.text, "response.completed") {
				t.Errorf("it ends well: %s", stream.text)
			}
		}
	})
}

func TestNonStreamingResponseSendsKeepAlives(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		asked := time.Now()
		response, err := f.send(t.Context(), requestBodies("10m1s|late", "")[0], "")
		equal(t, "the wait for the status", time.Since(asked), 4*time.Minute)
		equal(t, "the answer", f.read(response, err).answer(), "late")
		equal(t, "a late error", f.post(requestBodies("10m1s|fail", "")[0]).Error.Code, "run_failed")
	})
}

func TestClientDisconnect(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		leave := func(body, key string) run.Status {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			if response, err := f.send(ctx, body, key); err == nil {
				defer response.Body.Close()
				<-ctx.Done()
			}
			return f.runs()[0].Status
		}
		for _, body := range append(requestBodies("1m|late", ""), requestBodies("1m|late", streaming)...) {
			equal(t, body, leave(body, ""), run.Cancelled)
		}
		body := requestBodies("early |1m|late", streaming)[0]
		equal(t, "with a key", leave(body, "k"), run.Running)
		equal(t, "on coming back", f.streamed(f.postWithKey(body, "k")), "early late")
		equal(t, "runs", len(f.runs()), 5)
	})
}

func TestCancelledRun(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		response, err := f.send(t.Context(), requestBodies("1m|late", streaming)[1], "")
		must(t, f.Runner.Cancel(f.runs()[0].ID, run.Cancel{}))
		contains(t, f.read(response, err).text, "run_cancelled", "event: response.failed")
	})
}

func TestIdempotencyKey(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		body := requestBodies("two", `, "previous_response_id": "`+f.post(requestBodies("one", "")[1]).ID+`"`)[1]
		first := f.postWithKey(body, "k")
		equal(t, "the repeat", f.postWithKey(body, "k").text, first.text)
		contains(t, f.postWithKey(requestBodies("other", "")[1], "k").Error.Message, "another request", first.header.Get("X-Request-Id"))
		contains(t, f.postWithKey(body, strings.Repeat("k", 256)).Error.Message, "at most 255")
		equal(t, "runs", len(f.runs()), 2)
	})
}

func TestJSONResponseFormat(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		const format = `, "response_format": {"type": "json_schema", "json_schema": {"schema": {"required": ["n"], "type": "object"}}},
			"text": {"format": {"type": "json_schema", "schema": {"required": ["n"], "type": "object"}}}`
		for _, body := range requestBodies(`Here: |{"n": 1}| as asked.`, format+streaming) {
			equal(t, "the answer", f.streamed(f.post(body)), `{"n":1}`)
			contains(t, f.lastTurn().Prompt, `"required": ["n"]`)
		}
		equal(t, "a misfit", f.post(requestBodies(`|{"m": 1}`, format)[0]).Error.Code, "format_mismatch")
		equal(t, "any object", f.post(requestBodies(`So |{"m": 1}`, `, "response_format": {"type": "json_object"}`)[0]).answer(), `{"m":1}`)
	})
}
