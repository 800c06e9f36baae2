package openai_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/test/testkit/memnet"
)

func TestOldestHistoryIsLeftOutWhenTheContextIsFull(t *testing.T) {
	t.Parallel()
	for _, refusal := range []struct {
		status int
		body   string
	}{
		{400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`},
		{400, `{"object":"error","message":"This model's maximum context length is 2048 tokens."}`},
		{500, `{"error":{"message":"the request exceeds the available context size, try increasing it"}}`},
		{413, "<html>Request Entity Too Large</html>"},
		{200, "event: error\n" + data(`{"error":{"message":"Trying to keep the first 9000 tokens when the context length is 2048"}}`)},
	} {
		var accepted string
		a := inMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); len(body) > 9000 {
				w.WriteHeader(refusal.status)
				_, _ = io.WriteString(w, refusal.body)
			} else {
				accepted = string(body)
				_, _ = io.WriteString(w, hi+finish("stop")+done)
			}
		}))
		var history []agent.Exchange
		for i := range 5 {
			host, prompt := new(agenttest.Host), fmt.Sprint("message ", i, strings.Repeat(".", 3000))
			err := host.RunTurn(t.Context(), t, a, agent.Turn{Prompt: prompt, History: history})
			var want []agent.Note
			if i > 1 {
				want = append(want, agent.Note(fmt.Sprintf("the model's context is full, so the oldest %d of %d earlier exchanges were left out", i-1, i)))
			}
			if notes := agenttest.EventsOf[agent.Note](host); err != nil || host.Text() != "hi" || !reflect.DeepEqual(notes, want) ||
				i > 0 && !strings.Contains(accepted, fmt.Sprint("message ", i-1)) {
				t.Errorf("%d, message %d: got %q and %q: %v", refusal.status, i, host.Text(), notes, err)
			}
			history = append(history, agent.Exchange{Prompt: prompt, Answer: "hi"})
		}
		if err := new(agenttest.Host).RunTurn(t.Context(), t, a, agent.Turn{Prompt: strings.Repeat(".", 9000), History: history}); err == nil {
			t.Errorf("%d: a prompt that cannot fit was answered", refusal.status)
		}
	}
}

func TestThinkTags(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ sent, thought, answer string }{
		{"<think>musing</think>answer", "musing", "answer"},
		{"\n<thinking>a < b</think></thinking>\n\nanswer <b>", "a < b</think>", "answer <b>"},
		{"one\n<think>more</think>\ntwo", "more", "one\ntwo"},
		{"musing\n</think>\n\nanswer", "musing\n", "answer"},
		{"<think>never closed", "never closed", "never closed"},
		{sent: "Write `<think>` and `</think>`."},
		{sent: "```\n<think>code</think>\n```"},
		{sent: "~~~\n<think>code</think>\n~~~"},
		{sent: "Models write <think>this</think>, or end with </think> alone."},
		{sent: " <thin"},
	} {
		if test.thought == "" {
			test.answer = test.sent
		}
		for _, size := range []int{1, 4, 1000} {
			var chunks []string
			for rest := test.sent; rest != ""; rest = rest[min(size, len(rest)):] {
				chunks = append(chunks, rest[:min(size, len(rest))])
			}
			for _, api := range []string{openai.Chat, openai.Responses} {
				server := openaitest.New(t, openaitest.Sequence(openaitest.Reply{Chunks: chunks}))
				host, err := ask(t, openai.New(settingsFor(api, memoryURL), memnet.Serve(t, server)), "hi")
				var thought, answer string
				for _, event := range host.Events() {
					switch e := event.(type) {
					case agent.Thought:
						thought += string(e)
					case agent.Text:
						answer += string(e)
					case agent.TextRetracted:
						answer = ""
					}
				}
				if err != nil || thought != test.thought || answer != test.answer {
					t.Errorf("%s, %q in pieces of %d: thought %q, and answered %q: %v", api, test.sent, size, thought, answer, err)
				}
			}
		}
	}
}

func TestTemporaryRefusalsAreRetried(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status, times int
		advice        string
		requests      int
	}{
		{408, 1, "", 2}, {409, 1, "", 2}, {429, 2, "", 3}, {500, 2, "", 3}, {529, 1, "", 2}, {502, 9, "", 3},
		{400, 1, "", 1}, {400, 1, "true", 2}, {503, 1, "false", 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			requests, start := 0, time.Now()
			_, err := ask(t, inMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if requests++; requests <= test.times {
					w.Header().Set("X-Should-Retry", test.advice)
					w.WriteHeader(test.status)
				}
				raw(hi+finish("stop")+done)(w, r)
			})), "hi")
			longest := []time.Duration{0, 500 * time.Millisecond, 1500 * time.Millisecond}[test.requests-1]
			if took := time.Since(start); requests != test.requests || (err == nil) != (requests > test.times) || took > longest || took < longest*3/4 {
				t.Errorf("%+v: %d requests in %v: %v", test, requests, took, err)
			}
		})
	}
}

func TestAPromptWithEffectsIsNotSentAgain(t *testing.T) {
	t.Parallel()
	server := openaitest.New(t, openaitest.Sequence(openaitest.Reply{Status: http.StatusBadGateway, Error: "gone"}))
	err := new(agenttest.Host).RunTurn(t.Context(), t, inMemory(t, server), agent.Turn{Prompt: "hi", Unrepeatable: true})
	if err == nil || len(server.Requests()) != 1 {
		t.Errorf("%d requests: %v", len(server.Requests()), err)
	}
}

func TestPhaseAndCacheCountsAreKept(t *testing.T) {
	t.Parallel()
	const response = `{"status":"completed","output":[{"type":"message",%s"content":[{"type":"output_text","text":"hi"}]}],
		"usage":{"input_tokens":9,"output_tokens":1,"input_tokens_details":{"cached_tokens":2,"cache_write_tokens":3}}}`
	for server, want := range map[string][]string{
		"labels": {"final_answer", "final_answer"}, "ignores": {"final_answer", ""}, "refuses": {"final_answer", "", ""},
	} {
		var phases []string
		a := openai.New(settingsFor(openai.Responses, memoryURL), memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Input [3]struct{ Phase string } }
			_ = json.NewDecoder(r.Body).Decode(&request)
			phases = append(phases, request.Input[0].Phase+request.Input[1].Phase+request.Input[2].Phase)
			if server == "refuses" && request.Input[1].Phase != "" {
				w.WriteHeader(http.StatusBadRequest)
			}
			fmt.Fprintf(w, response, map[string]string{"labels": `"phase":"final_answer",`}[server])
		})))
		for range 2 {
			host := new(agenttest.Host)
			err := host.RunTurn(t.Context(), t, a, agent.Turn{Prompt: "two", History: []agent.Exchange{{Prompt: "one", Answer: "1"}}})
			if used := host.Usage(); err != nil || used.CachedTokens != 2 || used.CacheWriteTokens != 3 {
				t.Errorf("a server that %s: %+v, %v", server, used, err)
			}
		}
		if !reflect.DeepEqual(phases, want) {
			t.Errorf("a server that %s got the phases %q", server, phases)
		}
	}
}
