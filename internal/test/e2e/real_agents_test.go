package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func TestRealOpenCodeFromTelegram(t *testing.T) { chatWithRealAgent(t, realagent.OpenCode) }
func TestRealGeminiFromTelegram(t *testing.T)   { chatWithRealAgent(t, realagent.Gemini) }

// A agentSetup sets up a real agent. Package realagent has such a function for each agent.
type agentSetup func(t testing.TB, modelURL string) (command []string, env map[string]string)

func realEntry(t *testing.T, setup agentSetup, modelURL, keys string) string {
	command, env := setup(t, modelURL)
	return fmt.Sprintf("{kind: acp, command: %s, env: %s, handshake_timeout: %s, %s}", toJSON(command), toJSON(env), waitTimeout, keys)
}

func chatWithRealAgent(t *testing.T, setup agentSetup) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	const firstWords, answer = "I will keep", "I will keep that in mind."
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Which word", Earlier: "PINEAPPLE", Answer: "It was PINEAPPLE."},
		realagent.Fixture{Prompt: "Which word", Answer: "It was nothing that I know of."},
		realagent.Fixture{Answer: answer},
	)
	telegram := telegramtest.StartCrabline(t)
	url, release := model.Hold(" in mind")
	f := newFixture(t, botConfig(realEntry(t, setup, url, ""))+
		fmt.Sprintf("channels:\n  chat: {kind: telegram, token: %q, url: %q, allow: [%s]}\n", telegram.Token, telegram.URL, userAlice))
	srv := f.serveHealthy()

	telegram.Say(t, userAlice, "The word is PINEAPPLE.")
	first := srv.awaitRuns(1)[0]
	sent := telegram.WaitSent(t, userAlice, func(c channeltest.Call) bool { return strings.HasPrefix(c.Text, firstWords) })
	if slices.ContainsFunc(sent[1:], func(c channeltest.Call) bool { return c.Bubble == "" }) {
		t.Errorf("want one message, edited into part of the answer; got %+v", sent)
	}
	release()
	wantEqual(t, "the answer", srv.awaitReply(first), answer)
	telegram.WaitSent(t, userAlice, func(c channeltest.Call) bool { return c.Text == answer }) // after a slow turn, in a new message
	srv.awaitDelivered(first)

	srv = f.killAndRestart(srv)
	telegram.Say(t, userAlice, "Which word was it?")
	second := srv.awaitRuns(2)[1]
	wantEqual(t, "the answer after a restart", srv.awaitReply(second), "It was PINEAPPLE.")
	wantAbsent(t, srv.traceText(second, trace.Session), "new session")
	telegram.WaitSent(t, userAlice, func(c channeltest.Call) bool { return c.Text == "It was PINEAPPLE." })
}
