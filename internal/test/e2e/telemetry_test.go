package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"errand/internal/client"
)

const callerTrace, callerSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

// A collector decodes what it receives with the library of the OpenTelemetry Collector.
type collector struct {
	t *testing.T
	// While status is set, each request is refused with it. refused counts those.
	status, refused atomic.Int32

	mu    sync.Mutex
	spans []ptrace.Span
	raw   strings.Builder
}

func (f *fixture) exportTo(handler http.Handler) {
	server := httptest.NewServer(handler)
	f.t.Cleanup(server.Close)
	f.env = append(f.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20otel", "OTEL_SERVICE_NAME=shop")
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if status := c.status.Load(); status != 0 {
		c.refused.Add(1)
		w.WriteHeader(int(status))
		return
	}
	body, _ := io.ReadAll(r.Body) // The decoder reports a part that is missing.
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(body)
	if err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("Authorization") != "Bearer otel" || r.Header.Get("Content-Type") != "application/x-protobuf" {
		c.t.Errorf("the collector got %s %v: %v", r.URL, r.Header, err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw.Write(body)
	for _, resource := range traces.ResourceSpans().All() {
		if name := resource.Resource().Attributes().AsRaw()["service.name"]; name != "shop" {
			c.t.Errorf("the service is %v", name)
		}
		for _, span := range resource.ScopeSpans().At(0).Spans().All() {
			c.spans = append(c.spans, span)
		}
	}
}

func (c *collector) received() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.raw.String()
}

// awaitRun returns a run's spans by their names, each after the names of its ancestors.
func (c *collector) awaitRun(id string) (byPath map[string]ptrace.Span, paths string) {
	c.t.Helper()
	pollUntil(c.t, "the collector has run "+id, func() bool { return strings.Contains(c.received(), id) })
	c.mu.Lock()
	defer c.mu.Unlock()
	byPath, pathOf := map[string]ptrace.Span{}, map[string]string{}
	var all []string
	for _, span := range c.spans {
		if span.Attributes().AsRaw()["errand.run.id"] == id {
			path := pathOf[span.ParentSpanID().String()] + "/" + span.Name()
			byPath[path], pathOf[span.SpanID().String()], all = span, path, append(all, path)
			if span.StartTimestamp() == 0 || span.EndTimestamp() < span.StartTimestamp() {
				c.t.Errorf("%s lasts from %s to %s", path, span.StartTimestamp(), span.EndTimestamp())
			}
		}
	}
	slices.Sort(all)
	return byPath, strings.Join(all, "\n")
}

func attributesOf(span ptrace.Span) string { return fmt.Sprint(span.Attributes().AsRaw()) }

func TestRunsAreExportedAsTraces(t *testing.T) {
	t.Parallel()
	chat, c := fakeTelegram(t), &collector{t: t}
	f := newFixture(t, botConfig(acpEntry(""))+"  shell: {kind: command, dir: agent, command: [sh, -c, 'cat >/dev/null; echo $TRACEPARENT']}\n"+chat.channelConfig("agent: bot"))
	f.exportTo(c)
	c.status.Store(http.StatusServiceUnavailable)
	srv := f.serveHealthy()
	owner := actor{srv, "owner", "Bearer " + token}

	chat.Say(userAlice, `@@tool "grep private-title" private-result @@fail fetch private-error @@ask execute command=private-command @@usage 7 3 @@say private-answer`)
	turn := srv.awaitRuns(1)[0]
	srv.answer(srv.awaitQuestion(turn, 1), "allow")
	srv.awaitDelivered(turn)
	pollUntil(t, "the collector has refused a request", func() bool { return c.refused.Load() > 0 })
	c.status.Store(0)
	spans, paths := c.awaitRun(turn)
	const agent = "/turn bot/invoke_agent bot"
	wantContains(t, paths, "/turn bot/deliver chat\n", agent+"/execute_tool grep", agent+"/question permission")
	wantContains(t, attributesOf(spans[agent]), "gen_ai.agent.name:bot", "gen_ai.operation.name:invoke_agent", "gen_ai.usage.input_tokens:7", "gen_ai.usage.output_tokens:3")
	wantContains(t, attributesOf(spans["/turn bot/deliver chat"]), "errand.status:accepted")
	wantContains(t, attributesOf(spans[agent+"/question permission"]), "errand.status:allowed", "errand.answered_by:owner")
	wantEqual(t, "the failed tool", spans[agent+"/execute_tool fetch"].Status().Code(), ptrace.StatusCodeError)

	start := func(request client.RunRequest, flags string) string {
		return owner.create("POST /api/runs", toJSON(request), "Traceparent", "00-"+callerTrace+"-"+callerSpan+"-"+flags)
	}
	unsampled := start(client.RunRequest{Agent: "shell", Prompt: "hi"}, "00")
	wantEqual(t, "what an unsampled run passes on", strings.TrimSpace(srv.awaitReply(unsampled)), "00-"+callerTrace+"-"+callerSpan+"-00")
	failed := srv.startTurn("", "@@error private-failure")
	flow := start(client.RunRequest{Draft: &client.Draft{File: "both.yaml", Source: `
steps:
  - {id: each, for: [private-item], steps: [{id: say, agent: shell, prompt: hi}]}
  - {id: print, run: 'echo $TRACEPARENT'}`}}, "01")
	spans, paths = c.awaitRun(flow)
	const root = "/invoke_workflow both"
	wantEqual(t, "the flow's spans", paths, root+"\n"+root+"/for step\n"+root+"/for step/invoke_agent shell\n"+root+"/run step")
	wantEqual(t, "the flow's parent", spans[root].TraceID().String()+spans[root].ParentSpanID().String(), callerTrace+callerSpan)
	wantContains(t, srv.awaitReply(flow), "00-"+callerTrace+"-"+spans[root+"/run step"].SpanID().String()+"-01")
	spans, _ = c.awaitRun(failed)
	wantEqual(t, "the failed turn", spans["/turn bot"].Status().Code(), ptrace.StatusCodeError)
	wantAbsent(t, c.received(), "private-", unsampled)
}

// Each server exports its part of one trace, and a command exports its run before it exits.
func TestATraceCrossesServers(t *testing.T) {
	t.Parallel()
	c, back := &collector{t: t}, newFixture(t, "")
	back.exportTo(c)
	srv := back.serve()
	f := newFixture(t, fmt.Sprintf("agents:\n  a2a: {kind: a2a, url: %s/a2a/echo, key: %s}\n  model: {kind: openai, url: %[1]s/v1, model: echo, key: %[2]s}", srv.url, token))
	f.exportTo(c)
	f.env = append(f.env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	for i, name := range []string{"a2a", "model"} {
		front, _ := c.awaitRun(runJSON[client.Run](f, 0, "ask", "--agent", name, "hello "+token).ID)
		caller := front["/turn "+name+"/invoke_agent "+name]
		wantContains(t, attributesOf(caller), `gen_ai.input.messages:[{"role":"user","parts":[{"type":"text","content":"hello [secret]"}]}]`, `"role":"assistant"`)
		called, _ := c.awaitRun(srv.awaitRuns(i + 1)[i])
		wantEqual(t, name+"'s parent", called["/turn echo"].TraceID().String()+called["/turn echo"].ParentSpanID().String(), caller.TraceID().String()+caller.SpanID().String())
	}
}

func TestACollectorThatHangsHoldsUpNothing(t *testing.T) {
	t.Parallel()
	f, hanging := newFixture(t, ""), make(chan struct{}, 1)
	f.exportTo(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case hanging <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	srv := f.serve()
	srv.awaitReply(srv.startRun(client.RunRequest{Prompt: "one"}))
	<-hanging
	wantEqual(t, "the answer", srv.awaitReply(srv.startRun(client.RunRequest{Prompt: "two"})), "two")
	srv.terminate()
}
