package e2e

import (
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
)

// connectionID returns a text that changes when the first channel reconnects.
func (s *server) connectionID() string {
	s.t.Helper()
	channel := s.status().Channels[0]
	wantEqual(s.t, "connected", channel.Connected, true)
	return toJSON(channel)
}

func TestConfigReload(t *testing.T) {
	t.Parallel()
	work, phone, gate := fakeWeCom(t), fakeTelegram(t), acptest.NewGate(t)
	model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("from the model")))
	f := newFixture(t, botConfig(acpEntry(""))+work.channelConfig(""))
	srv := f.serveHealthy()
	connection := srv.connectionID()
	work.Say(userAlice, gate.Directive("")+" @@say undisturbed")
	turn := gate.Wait()

	f.writeConfig(botConfig(acpEntry("")) + "  added: " + modelEntry(model, "") + "\n" +
		strings.Replace(work.channelConfig("agent: bot"), ", "+userBob+"]", ", "+userOutsider+"]", 1) +
		"  phone: " + phone.channelEntry("agent: added") + "\n")
	srv.awaitOutput(srv.stderr, "config reloaded")

	work.Say(userOutsider, "@@say welcome")
	work.awaitText(userOutsider, "welcome")
	work.Say(userBob, "@@say welcome")
	work.awaitText(userBob, "not on this bot's list")
	phone.Say(userAlice, "hello")
	phone.awaitText(userAlice, "from the model")
	turn.Pass()
	work.awaitText(userAlice, "undisturbed")
	wantEqual(t, "the connection", srv.connectionID(), connection)
}

func TestABadEditKeepsTheOldConfig(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	f := newFixture(t, chat.channelConfig(""))
	srv := f.serve()
	f.writeConfig(chat.channelConfig("alow: []")) // An edit while the server is still starting must be noticed too.
	srv.awaitOutput(srv.stderr, "refused")
	pollUntil(t, "the channel connects", func() bool { return srv.status().Channels[0].Connected })
	connection, status := srv.connectionID(), srv.status()
	wantEqual(t, "health", status.Health, "degraded")
	wantContains(t, status.ConfigProblem, "errand.yaml:5:", `"alow"`)
	stdout, _ := f.run(0, "status")
	wantContains(t, stdout, "the last edit was refused", `"alow"`)
	_, stderr := f.run(2, "qc", "run", "plan.yaml")
	wantContains(t, stderr, `"alow"`)
	chat.Say(userAlice, "still here")
	chat.awaitText(userAlice, "still here")

	f.writeConfig(chat.channelConfig(""))
	srv.awaitHealth("ok")
	wantEqual(t, "the connection", srv.connectionID(), connection)
}

func TestDoctorKeepsChannelsConnected(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	f := newFixture(t, botConfig(acpEntry(""))+"  broken: {kind: acp, command: [no-such-agent]}\n"+chat.channelConfig("agent: bot"))
	srv := f.serveHealthy()
	connection := srv.connectionID()

	passed := map[string]bool{}
	for _, finding := range runJSON[client.Checkup](f, 1, "doctor").Findings {
		okSoFar, seen := passed[finding.Part]
		passed[finding.Part] = finding.OK && (okSoFar || !seen)
		if !finding.OK {
			wantContains(t, finding.Detail, "no-such-agent")
		}
	}
	wantEqual(t, "what passed", toJSON(passed), toJSON(map[string]bool{
		"config": true, "storage": true, "agent bot": true, "agent broken": false, "agent echo": true, "channel chat": true,
	}))

	wantContains(t, runJSON[client.Run](f, 1, "ask", "--agent", "broken", "hi").Error, "no-such-agent")
	chat.Say(userAlice, "@@say alive")
	chat.awaitText(userAlice, "alive")
	wantEqual(t, "the connection", srv.connectionID(), connection)
}
