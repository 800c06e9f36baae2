package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/client"
)

var workloadSeed = flag.Uint64("seed", 1, "the seed of the tests under load")

// markingFlow asks for approval, runs commands that must never run twice, and then sends a message.
const markingFlow = `
steps:
  - {id: gate, approve: "Go on?"}
  - id: each
    for: "[1, 2]"
    steps: [{id: mark, run: 'echo "$MARK" >> marks', env: {MARK: "{{ input.name }}/each[{{ index }}].mark"}}]
  - {id: tell, send: "told {{ input.name }}.", to: keyed/` + userBob + `}
`

// A workload drives a server with chat messages, flows, approvals and a schedule, and records every request.
type workload struct {
	*fixture
	config    string
	flow      string
	random    *rand.Rand
	platforms map[string]chatPlatform
	gateways  map[string]*channeltest.Gateway
	// srv is the server that receives the API requests.
	srv *server

	messages []chatMessage
	flows    map[string]string // This maps a flow's name to its run id, which is empty until the request succeeds.
}

type chatMessage struct{ channel, user, text string }

func newWorkload(t *testing.T) *workload {
	telegram, feishu := telegramtest.New(), feishutest.New(feishutest.Options{RetryOnConnect: true})
	keyless, keyed := channeltest.NewGateway(telegram), channeltest.NewGateway(feishu)
	w := &workload{
		random: rand.New(rand.NewPCG(*workloadSeed, 0)), flow: markingFlow, flows: map[string]string{},
		platforms: map[string]chatPlatform{
			"keyless": {Platform: telegram, t: t, keys: telegramtest.Keys(keyless.Serve(t))},
			"keyed":   {Platform: feishu, t: t, keys: feishutest.Keys(keyed.Serve(t))},
		},
		gateways: map[string]*channeltest.Gateway{"keyless": keyless, "keyed": keyed},
	}
	model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
		gate := make(chan struct{})
		time.AfterFunc(40*time.Millisecond, func() { close(gate) })
		return openaitest.Reply{Chunks: []string{"re "}, Gate: gate, Rest: []string{r.Prompt()}}
	})
	w.config = botConfig(modelEntry(model, "")) +
		fmt.Sprintf("channels:\n  keyless: %s\n  keyed: %s\n", w.platforms["keyless"].channelEntry(""), w.platforms["keyed"].channelEntry("")) +
		"schedules:\n  pulse: {every: 1s, agent: echo, prompt: '[SILENT]', missed: all}\n"
	w.fixture = newFixture(t, w.config)
	return w
}

func (w *workload) say(name, user, text string) {
	w.messages = append(w.messages, chatMessage{name, user, text})
	w.platforms[name].Say(user, text)
}

// actAsOperator does what a person would do. It retries the requests that got no response, approves the
// questions, and resolves the interrupted runs.
func (w *workload) actAsOperator() {
	ctx, api := w.t.Context(), w.srv.api
	for name, id := range w.flows {
		if id == "" {
			request := client.RunRequest{Draft: &client.Draft{File: "marks.yaml", Source: w.flow}, Fields: map[string]string{"name": name}}
			if response := w.srv.request("POST", "/api/runs", toJSON(request), "Idempotency-Key", name); response.StatusCode < http.StatusBadRequest {
				w.flows[name] = decodeBody[client.Run](w.t, response, response.StatusCode).ID
			}
		}
	}
	var all sync.WaitGroup
	defer all.Wait()
	open, _ := client.Collect(api.Questions(ctx))
	for _, q := range open {
		all.Go(func() { _, _ = api.Answer(ctx, q.ID, "allow") })
	}
	interrupted, _ := api.Runs(ctx, "interrupted", "", 500)
	for _, r := range interrupted.Items {
		action := map[bool]string{true: "retry", false: "skip"}[r.Flow == ""]
		all.Go(func() { _, _ = api.Resolve(ctx, r.ID, client.ResolveRequest{Action: action}) })
	}
}

// waitUntilDone stops injecting faults, and waits until the server has finished all work.
func (w *workload) waitUntilDone() {
	for name, p := range w.platforms {
		w.gateways[name].Restore()
		p.Intercept(nil)
		p.Drop() // Otherwise Errand would wait for a response that never comes.
	}
	_, err := w.srv.api.PauseSchedule(w.t.Context(), "pulse")
	check(w.t, err)
	pollUntil(w.t, "all is done", func() bool {
		w.actAsOperator()
		status := w.srv.status()
		return len(status.Runs)+status.Deliveries["live"]+status.Deliveries["due"] == 0 && len(w.runsFrom("chat")) >= len(w.messages)
	})
}

func (w *workload) runsFrom(source string) (runs []client.Run) {
	for cursor := ""; ; {
		page, err := w.srv.api.Runs(w.t.Context(), "", cursor, 500)
		check(w.t, err)
		for _, r := range page.Items {
			if r.Source == source {
				runs = append(runs, r)
			}
		}
		cursor = page.Next
		if cursor == "" {
			return runs
		}
	}
}
