package schedule_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
)

func (f *fixture) signedIn(name string) identity.Principal {
	f.t.Helper()
	principal, err := f.access.SignedIn(name)
	must(f.t, err)
	return principal
}

func TestAReusedNameDoesNotGetAnotherPersonsFolder(t *testing.T) {
	config := strings.Replace(baseConfig, "kind: scripted,", `kind: scripted, dir: "chats/{{ conversation }}",`, 1) + "people: {ann: {}, bob: {}}\n"
	withFixture(t, bubbleStart, config, func(t *testing.T, f *fixture) {
		for _, name := range []string{"ann", "bob"} {
			by := f.signedIn(name)
			_, err := f.Add(by, "daily", hourly("report"), run.Origin{Name: name})
			must(t, err)
			_, err = f.RunNow(by, "daily", "")
			must(t, err)
			synctest.Wait()
			_, err = f.Remove(by, "daily")
			must(t, err)
		}
		if turns := f.agent.allTurns(); len(turns) != 2 || turns[0].Dir == turns[1].Dir {
			t.Errorf("the turns were %+v", turns)
		}
	})
}

func TestALoweredOwnersQueuedTurnLosesAgentCommands(t *testing.T) {
	withFixture(t, bubbleStart, baseConfig+"people: {lee: {role: owner}}\n", func(t *testing.T, f *fixture) {
		for _, prompt := range []string{"/review 10m", "/review"} {
			origin := run.Origin{Source: "api", Name: "lee", Conversation: "main", AllowCommand: true}
			_, _, err := f.runner.Submit(runner.Request{By: f.signedIn("lee"), Origin: origin, Agent: "coder", Prompt: prompt})
			must(t, err)
		}
		f.advanceTo("00:05")
		f.edit("role: owner", "role: member")
		f.advanceTo("00:15")
		if turns := f.agent.allTurns(); len(turns) != 2 || !turns[0].AllowCommand || turns[1].AllowCommand {
			t.Errorf("the turns were %+v", turns)
		}
	})
}
