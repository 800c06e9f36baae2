//go:build unix

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/channeltest"
)

// A killing is one platform's series of kills, each in a chat of its own.
type killing struct {
	adapterCase
	t    *testing.T
	chat chatPlatform
	site *site
	srv  *server
	// held has, by prompt, the reply that the model gives to it once. Otherwise it says "answer to PROMPT".
	held  sync.Map
	model *openaitest.Server
}

func newKilling(t *testing.T, c adapterCase, chat chatPlatform) *killing {
	k := &killing{adapterCase: c, t: t, chat: chat}
	k.model = openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
		if reply, ok := k.held.LoadAndDelete(r.Prompt()); ok {
			return reply.(openaitest.Reply)
		}
		return openaitest.Say("answer to " + r.Prompt())
	})
	k.site = newSite(t, oneAgent(modelEntry(k.model, ""))+"channels:\n  chat: {"+chat.keys+`, allow: "*"}`)
	k.srv = chat.join(k.site)
	return k
}

func (k *killing) say(user, text string) channeltest.Post {
	return k.chat.Post(channeltest.Post{User: user, Thread: k.thread, Text: text})
}

// restart kills the server, lets the platform behave again, and starts the next.
func (k *killing) restart() {
	k.t.Helper()
	k.srv.kill()
	k.chat.Intercept(nil)
	k.chat.Mute(false)
	k.srv = k.chat.join(k.site)
}

func (k *killing) turnsFor(prompt string) (turns int) {
	for _, r := range k.model.Requests() {
		if r.Prompt() == prompt {
			turns++
		}
	}
	return turns
}

// wantAnswers waits for all of the runs, and then wants a chat to show just the answers to some prompts.
func (k *killing) wantAnswers(runs int, user string, prompts ...string) {
	k.t.Helper()
	var want, got []string
	for _, prompt := range prompts {
		want = append(want, "answer to "+prompt)
		k.chat.shows(user, want[len(want)-1])
	}
	k.srv.delivered(k.srv.received(runs)...)
	bubbles := k.chat.Bubbles(user)
	for _, b := range bubbles {
		if k.strays && (b.Text == "Working on it…" || b.Text == "") {
			continue
		}
		if got = append(got, b.Text); b.Open || b.Thread != k.thread {
			k.t.Errorf("%s is open, or in the thread %q", b, b.Thread)
		}
	}
	if !slices.Equal(got, want) || len(bubbles) > 2*len(want) {
		k.t.Fatalf("chat %s shows %s, want %q", user, bubbles, want)
	}
}

// answerUnconfirmed returns when the run's closing frame is on its way, and will not be confirmed.
func (k *killing) answerUnconfirmed(runs int, user, prompt string) {
	k.t.Helper()
	gate := make(chan struct{})
	k.held.Store(prompt, openaitest.Reply{Chunks: []string{"answer"}, Gate: gate, Rest: []string{" to " + prompt}})
	k.say(user, prompt)
	k.chat.drafts(user, "answer")
	k.chat.Mute(k.pulled)
	k.chat.Intercept(func(call channeltest.Call) channeltest.Fault {
		return channeltest.Fault{NoResponse: !call.Open && strings.HasSuffix(call.Text, prompt)}
	})
	close(gate)
	if k.srv.settled(k.srv.received(runs)[runs-1]); !k.pulled {
		k.chat.drafts(user, "answer to "+prompt)
	}
}

func TestKillAtEveryStage(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, c adapterCase, chat chatPlatform) {
		k, never := newKilling(t, c, chat), make(chan struct{})

		t.Log("received: the platform has handed a message to a process that never reads it")
		k.say("1001", "warm-up")
		k.wantAnswers(1, "1001", "warm-up")
		k.srv.signal(syscall.SIGSTOP)
		pollUntil(t, "it has stopped", k.srv.isStopped)
		k.say("1001", "unread")
		k.restart()
		heard := []string{"warm-up", "later"}
		if !c.losesInbound {
			heard = []string{"warm-up", "unread", "later"}
			chat.shows("1001", "answer to unread")
		}
		k.say("1001", "later")
		runs := len(heard)
		k.wantAnswers(runs, "1001", heard...)
		wantEqual(t, "turns", len(k.model.Requests()), runs)

		t.Log("running: one turn is with the agent, and one is stored behind it")
		k.held.Store("running", openaitest.Reply{Gate: never})
		k.say("1002", "running")
		k.model.Await(runs)
		k.say("1002", "queued")
		chat.Wait(t, "1002", func(bubbles []channeltest.Bubble) bool { return len(bubbles) == 2 })
		k.restart()
		runs += 2
		k.wantAnswers(runs, "1002", "running", "queued")
		wantEqual(t, "turns for the one that was queued", k.turnsFor("queued"), 1)

		t.Log("streaming: the chat shows a draft")
		k.held.Store("streaming", openaitest.Reply{Chunks: []string{"stale"}, Gate: never})
		k.say("1003", "streaming")
		chat.drafts("1003", "stale")
		k.restart()
		runs++
		k.wantAnswers(runs, "1003", "streaming")

		t.Log("final send: the answer is stored, and its closing frame not confirmed")
		runs++
		k.answerUnconfirmed(runs, "1004", "final")
		k.restart()
		k.wantAnswers(runs, "1004", "final")
		wantEqual(t, "turns for the one that had ended", k.turnsFor("final"), 1)
		troubled, err := k.srv.api.FailedDeliveries(t.Context(), "", "", 10)
		check(t, err)
		wantEqual(t, "deliveries in doubt", len(troubled.Items), 0)
	})
}

// isStopped reports whether SIGSTOP has taken effect.
func (s *server) isStopped() bool {
	response, err := (&http.Client{Timeout: 200 * time.Millisecond}).Get(s.url + "/healthz")
	if err == nil {
		_ = response.Body.Close()
	}
	return err != nil
}

// WeCom can pull a last answer only for as long as the server takes its calls.
func TestCallbacksOutlastTheDrain(t *testing.T) {
	t.Parallel()
	const drain = 2 * time.Second
	k := newKilling(t, adapterCase{pulled: true}, fakeWeComCaller(t))
	k.answerUnconfirmed(1, userAlice, "last")

	asked := time.Now()
	k.srv.signal(syscall.SIGTERM)
	caller := &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	for time.Since(asked) < drain {
		response, err := caller.Get(k.srv.url + "/channels/chat")
		if err == nil {
			_ = response.Body.Close()
		} else if took := time.Since(asked); took < drain {
			t.Fatalf("after %s, with a message still owed: %v", took, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	wantEqual(t, "exit code", k.srv.wait(), 0)
}
