//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/core/trace"
)

func TestWordsAfterTheTurnReachTheChatOnce(t *testing.T) {
	onTelegramAndWeCom(t, func(t *testing.T, p chatPlatform) {
		srv := newFixture(t, botConfig(acpEntry(""))+p.channelConfig("")).serveHealthy()
		gate := acptest.NewGate(t)
		p.Say(userAlice, "@@say Started. @@after "+strconv.Quote(gate.Directive("building")+" @@say Built."))
		srv.awaitDelivered(srv.awaitRuns(1)...)
		gate.Wait().Pass()
		srv.awaitDelivered(srv.awaitRuns(2)...)
		p.Say(userAlice, "@@say Next.")
		srv.awaitDelivered(srv.awaitRuns(3)...)
		p.wantChat(userAlice, "Started.", "Built.", "Next.")
	})
}

func TestASteeredTurnGoesOnAfterARestart(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		f := newFixture(t, botConfig(acpEntry("")))
		srv, gate := f.serve(), acptest.NewGate(t)
		// The second prompt repeats the first, so it passes the gate too.
		id := srv.say("a", gate.Directive("work")).Run.ID
		gate.Wait()
		srv.say("a", "/steer @@say Steered.")
		second := gate.Wait()
		end(srv)
		srv = f.serve()
		srv.awaitEventType(id, trace.StepAttached, "turn")
		second.Pass()
		wantEqual(t, "the answer", srv.awaitReply(id), "Steered.")
		wantEqual(t, "prompts", f.countPrompts(), 2)
		wantEqual(t, "the next answer", srv.awaitReply(srv.say("a", "@@say Next.").Run.ID), "Next.")
	})
}

func (f *fixture) exists(name string) bool {
	_, err := os.Stat(filepath.Join(f.dir, name))
	return err == nil
}
