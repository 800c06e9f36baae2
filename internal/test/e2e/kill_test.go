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

// A killFixture is a server on one platform that a test kills several times. Each kill uses a different chat.
type killFixture struct {
	adapterCase
	t       *testing.T
	chat    chatPlatform
	fixture *fixture
	srv     *server
	// nextReply maps a prompt to a reply that the model gives only once. The default reply is "answer to PROMPT".
	nextReply sync.Map
	model     *openaitest.Server
}

func newKillFixture(t *testing.T, c adapterCase, chat chatPlatform) *killFixture {
	k := &killFixture{adapterCase: c, t: t, chat: chat}
	k.model = openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
		if reply, ok := k.nextReply.LoadAndDelete(r.Prompt()); ok {
			return reply.(openaitest.Reply)
		}
		return openaitest.Say("answer to " + r.Prompt())
	})
	// With no handover, a kill ends the model's answer too, and a new answer must replace the old draft.
	k.fixture = newFixture(t, noHandover+botConfig(modelEntry(k.model, ""))+"channels:\n  chat: {"+chat.keys+`, allow: "*"}`)
	k.srv = chat.startServer(k.fixture)
	return k
}

func (k *killFixture) say(user, text string) channeltest.Post {
	return k.chat.Post(channeltest.Post{User: user, Thread: k.thread, Text: text})
}

// restart kills the server, removes the platform's injected faults, and starts a new server.
func (k *killFixture) restart() {
	k.t.Helper()
	k.srv.kill()
	k.chat.Intercept(nil)
	k.chat.Mute(false)
	k.srv = k.chat.startServer(k.fixture)
}

func (k *killFixture) countTurns(prompt string) (turns int) {
	for _, r := range k.model.Requests() {
		if r.Prompt() == prompt {
			turns++
		}
	}
	return turns
}

// wantAnswers waits for all runs, and then checks that the user's chat shows only the answers to these
// prompts.
func (k *killFixture) wantAnswers(runs int, user string, prompts ...string) {
	k.t.Helper()
	var want, got []string
	for _, prompt := range prompts {
		want = append(want, "answer to "+prompt)
		k.chat.awaitText(user, want[len(want)-1])
	}
	k.srv.awaitDelivered(k.srv.awaitRuns(runs)...)
	bubbles := k.chat.Bubbles(user)
	for _, b := range bubbles {
		if k.leavesPlaceholders && (b.Text == "Working on it…" || b.Text == "") {
			continue
		}
		got = append(got, b.Text)
		if b.Open || b.Thread != k.thread {
			k.t.Errorf("%s is open, or in the thread %q", b, b.Thread)
		}
	}
	if !slices.Equal(got, want) || len(bubbles) > 2*len(want) {
		k.t.Fatalf("chat %s shows %s, want %q", user, bubbles, want)
	}
}

// startUnconfirmedAnswer starts a turn whose final frame the platform will not confirm. It returns when that frame
// is being sent.
func (k *killFixture) startUnconfirmedAnswer(runs int, user, prompt string) {
	k.t.Helper()
	gate := make(chan struct{})
	k.nextReply.Store(prompt, openaitest.Reply{Chunks: []string{"answer"}, Gate: gate, Rest: []string{" to " + prompt}})
	k.say(user, prompt)
	k.chat.awaitDraft(user, "answer")
	k.chat.Mute(k.callbackMode)
	k.chat.Intercept(func(call channeltest.Call) channeltest.Fault {
		return channeltest.Fault{NoResponse: !call.Open && strings.HasSuffix(call.Text, prompt)}
	})
	close(gate)
	k.srv.awaitSettled(k.srv.awaitRuns(runs)[runs-1])
	if !k.callbackMode {
		k.chat.awaitDraft(user, "answer to "+prompt)
	}
}

func TestKillAtEveryStage(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, c adapterCase, chat chatPlatform) {
		k, never := newKillFixture(t, c, chat), make(chan struct{})

		t.Log("received: the platform has handed a message to a process that never reads it")
		k.say("1001", "warm-up")
		k.wantAnswers(1, "1001", "warm-up")
		k.srv.signal(syscall.SIGSTOP)
		pollUntil(t, "the server has stopped", k.srv.isStopped)
		k.say("1001", "unread")
		k.restart()
		prompts := []string{"warm-up", "later"}
		if !c.losesInbound {
			prompts = []string{"warm-up", "unread", "later"}
			chat.awaitText("1001", "answer to unread")
		}
		k.say("1001", "later")
		runs := len(prompts)
		k.wantAnswers(runs, "1001", prompts...)
		wantEqual(t, "turns", len(k.model.Requests()), runs)

		t.Log("running: one turn is with the agent, and one is stored behind it")
		k.nextReply.Store("running", openaitest.Reply{Gate: never})
		k.say("1002", "running")
		k.model.Await(runs)
		k.say("1002", "queued")
		chat.Wait(t, "1002", func(bubbles []channeltest.Bubble) bool { return len(bubbles) == 2 })
		k.restart()
		runs += 2
		k.wantAnswers(runs, "1002", "running", "queued")
		wantEqual(t, "turns for the one that was queued", k.countTurns("queued"), 1)

		t.Log("streaming: the chat shows a draft")
		k.nextReply.Store("streaming", openaitest.Reply{Chunks: []string{"stale"}, Gate: never})
		k.say("1003", "streaming")
		chat.awaitDraft("1003", "stale")
		k.restart()
		runs++
		k.wantAnswers(runs, "1003", "streaming")

		t.Log("final send: the answer is stored, and its closing frame not confirmed")
		runs++
		k.startUnconfirmedAnswer(runs, "1004", "final")
		k.restart()
		k.wantAnswers(runs, "1004", "final")
		wantEqual(t, "turns for the one that had ended", k.countTurns("final"), 1)
		failed, err := k.srv.api.FailedDeliveries(t.Context(), "", "", 10)
		check(t, err)
		wantEqual(t, "failed deliveries", len(failed.Items), 0)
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

// In callback mode, WeCom fetches the final answer from the server. So the server must keep accepting
// callbacks while it shuts down.
func TestCallbacksAreAcceptedDuringShutdown(t *testing.T) {
	t.Parallel()
	const drain = 2 * time.Second
	k := newKillFixture(t, adapterCase{callbackMode: true}, fakeWeComCallback(t))
	k.startUnconfirmedAnswer(1, userAlice, "last")

	asked := time.Now()
	k.srv.signal(syscall.SIGTERM)
	caller := &http.Client{Timeout: waitTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	for time.Since(asked) < drain {
		response, err := caller.Get(k.srv.url + "/channels/chat")
		if err == nil {
			_ = response.Body.Close()
		} else if took := time.Since(asked); took < drain {
			t.Fatalf("after %s, with a message still pending: %v", took, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	wantEqual(t, "exit code", k.srv.wait(), 0)
}
