package e2e

import "testing"

// scripts/check-release runs this by name with each installed binary, so it reads nothing of the checkout.
func TestAnInstalledBinaryRunsAFlowAndAChatTurn(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	s := newSite(t, oneAgent("{kind: command, command: [tr, a-z, A-Z]}")+chat.channel(""))
	s.write("greet.yaml", `steps:
  - {id: greeting, run: [echo, "hello, {{ input.name }}"]}
  - {id: louder, agent: bot, prompt: "{{ steps.greeting.output }}"}
`)
	result, _ := s.errand(0, "run", "greet.yaml", "--input", "name=world")
	wantEqual(t, "the flow's result", result, "HELLO, WORLD\n")

	srv := s.online()
	chat.Say(userAlice, "good morning")
	srv.delivered(srv.received(2)...)
	chat.wantChat(userAlice, "GOOD MORNING")
	srv.terminate()
}
