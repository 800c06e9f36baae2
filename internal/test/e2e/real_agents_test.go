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

// A recipe sets up a real agent, as those of realagent do.
type recipe func(t *testing.T, modelURL string) (command []string, env map[string]string)

func realEntry(t *testing.T, setUp recipe, modelURL, keys string) string {
	command, env := setUp(t, modelURL)
	return fmt.Sprintf("{kind: acp, command: %s, env: %s, handshake_timeout: %s, %s}", inline(command), inline(env), patience, keys)
}

func chatWithRealAgent(t *testing.T, setUp recipe) {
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
	s := newSite(t, oneAgent(realEntry(t, setUp, url, ""))+
		fmt.Sprintf("channels:\n  chat: {kind: telegram, token: %q, url: %q, allow: [%s]}\n", telegram.Token, telegram.URL, userAlice))
	srv := s.online()

	telegram.Say(t, userAlice, "The word is PINEAPPLE.")
	first := srv.received(1)[0]
	telegram.WaitSent(t, userAlice, func(c channeltest.Call) bool { return strings.HasPrefix(c.Text, firstWords) })
	release()
	wantEqual(t, "the answer", srv.reply(first), answer)
	sent := telegram.WaitSent(t, userAlice, func(c channeltest.Call) bool { return c.Text == answer })
	if slices.ContainsFunc(sent[1:], func(c channeltest.Call) bool { return c.Bubble == "" }) {
		t.Errorf("want one message, edited into part of the answer and then all of it; got %+v", sent)
	}
	srv.delivered(first)

	srv = s.crash(srv)
	telegram.Say(t, userAlice, "Which word was it?")
	second := srv.received(2)[1]
	wantEqual(t, "the answer after a restart", srv.reply(second), "It was PINEAPPLE.")
	wantNone(t, srv.traced(second, trace.Session), "new session")
	telegram.WaitSent(t, userAlice, func(c channeltest.Call) bool { return c.Text == "It was PINEAPPLE." })
}
