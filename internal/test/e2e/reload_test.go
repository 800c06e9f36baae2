package e2e

import (
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
)

// connection identifies the current connection of the first channel.
func (s *server) connection() string {
	s.t.Helper()
	channel := s.report().Channels[0]
	wantEqual(s.t, "connected", channel.Connected, true)
	return inline(channel)
}

func TestAnEditApplies(t *testing.T) {
	t.Parallel()
	work, phone, gate := fakeWeCom(t), fakeTelegram(t), acptest.NewGate(t)
	model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("from the model")))
	s := newSite(t, oneAgent(acpEntry(""))+work.channel(""))
	srv := s.online()
	connection := srv.connection()
	work.Say(userAlice, gate.Directive("")+" @@say undisturbed")
	turn := gate.Wait()

	s.configure(oneAgent(acpEntry("")) + "  added: " + modelEntry(model, "") + "\n" +
		strings.Replace(work.channel("agent: bot"), ", "+userBob+"]", ", "+userOutsider+"]", 1) +
		"  phone: " + phone.entry("agent: added") + "\n")
	srv.await(srv.stderr, "config reloaded")

	work.Say(userOutsider, "@@say welcome")
	work.shows(userOutsider, "welcome")
	work.Say(userBob, "@@say welcome")
	work.shows(userBob, "not on this bot's list")
	phone.Say(userAlice, "hello")
	phone.shows(userAlice, "from the model")
	turn.Pass()
	work.shows(userAlice, "undisturbed")
	wantEqual(t, "the connection", srv.connection(), connection)
}

func TestABadEditKeepsTheOldConfig(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	s := newSite(t, chat.channel(""))
	srv := s.serve()
	s.configure(chat.channel("alow: []")) // at once: an edit during the start counts too
	srv.await(srv.stderr, "refused")
	pollUntil(t, "the channel connects", func() bool { return srv.report().Channels[0].Connected })
	connection, status := srv.connection(), srv.report()
	wantEqual(t, "health", status.Health, "degraded")
	contains(t, status.ConfigProblem, "errand.yaml:5:", `"alow"`)
	stdout, _ := s.errand(0, "status")
	contains(t, stdout, "the last edit was refused", `"alow"`)
	_, stderr := s.errand(2, "qc", "run", "plan.yaml")
	contains(t, stderr, `"alow"`)
	chat.Say(userAlice, "still here")
	chat.shows(userAlice, "still here")

	s.configure(chat.channel(""))
	srv.awaitHealth("ok")
	wantEqual(t, "the connection", srv.connection(), connection)
}

func TestDoctorDisturbsNothing(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	s := newSite(t, oneAgent(acpEntry(""))+"  broken: {kind: acp, command: [no-such-agent]}\n"+chat.channel("agent: bot"))
	srv := s.online()
	connection := srv.connection()

	passed := map[string]bool{}
	for _, f := range jsonOf[client.Checkup](s, 1, "doctor").Findings {
		soFar, seen := passed[f.Part]
		if passed[f.Part] = f.OK && (soFar || !seen); !f.OK {
			contains(t, f.Detail, "no-such-agent")
		}
	}
	wantEqual(t, "what passed", inline(passed), inline(map[string]bool{
		"config": true, "storage": true, "agent bot": true, "agent broken": false, "agent echo": true, "channel chat": true,
	}))

	contains(t, jsonOf[client.Run](s, 1, "ask", "--agent", "broken", "hi").Error, "no-such-agent")
	chat.Say(userAlice, "@@say alive")
	chat.shows(userAlice, "alive")
	wantEqual(t, "the connection", srv.connection(), connection)
}
