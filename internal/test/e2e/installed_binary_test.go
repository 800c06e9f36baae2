package e2e

import "testing"

// scripts/check-release runs this test by name against each installed binary, so the test must not read the
// checkout.
func TestAnInstalledBinaryRunsAFlowAndAChatTurn(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, botConfig("{kind: command, dir: agent, command: [tr, a-z, A-Z]}")+chat.channelConfig(""))
	f.write("greet.yaml", `steps:
  - {id: greeting, run: [echo, "hello, {{ input.name }}"]}
  - {id: louder, agent: bot, prompt: "{{ steps.greeting.output }}"}
`)
	result, _ := f.run(0, "run", "greet.yaml", "--input", "name=world")
	wantEqual(t, "the flow's result", result, "HELLO, WORLD\n")

	srv := f.serveHealthy()
	chat.Say(userAlice, "good morning")
	srv.awaitDelivered(srv.awaitRuns(2)...)
	chat.wantChat(userAlice, "GOOD MORNING")
	srv.terminate()
}
