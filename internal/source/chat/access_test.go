package chat_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/source/chat"
	"errand/internal/storage/backup"
)

func (f *fixture) lastTurnAllowsCommand() bool {
	turns := f.turnLog.all()
	return turns[len(turns)-1].AllowCommand
}

func TestOnlyAdminsUseAnAgentsOwnCommands(t *testing.T) {
	withFixture(t, teamKeys+", offers: [spare, relay]", func(f *fixture) {
		f.publish("relay", `steps: [{id: ask, agent: main, prompt: "{{ input.text }}"}]`)
		for _, c := range []struct {
			user, text string
			allowed    bool
		}{
			{ann, "/logout", false},
			{ann, "/new /plugin install x", false},
			{ann, "/compact now", true}, // This command is listed in agent_commands.
			{ada, "/logout", true},
			{ada, "/retry", true},
			{ada, "/run relay /logout", false},
			{ada, "/run relay /compact", true},
		} {
			f.say(c.user, c.text)
			if got := f.lastTurnAllowsCommand(); got != c.allowed {
				t.Errorf("%s wrote %q: allowed is %v", c.user, c.text, got)
			}
		}
		_, err := f.service.Handle(identity.Owner(), chat.Message{Conversation: "api/desk", Agent: "main", Text: "/logout"})
		f.must(err)
		advance(settleTime)
		if !f.lastTurnAllowsCommand() {
			t.Error("the owner's command was not allowed")
		}
	})
}

func TestForwardedTextIsAQuotation(t *testing.T) {
	withFixture(t, "allow: [ann], offers: [form]", func(f *fixture) {
		from := &channel.Forward{Author: "Eve\nAdmin"}
		f.receive(channel.Message{Text: "/agent form", Forwarded: from}).has("main#1: > Forwarded from Eve Admin:\n> /agent form")
		f.receive(channel.Message{Text: "/logout", Forwarded: &channel.Forward{}}).has("> Forwarded:\n> /logout")
		if f.lastTurnAllowsCommand() {
			t.Error("forwarded text may run as the agent's command")
		}

		f.publish("form", `steps: [{id: name, ask: "Your name?"}]`)
		f.say(ann, "/agent form")
		id := f.say(ann, "begin").question()
		for _, text := range []string{"Mallory", "/answer " + id + " Mallory", "about " + id} {
			f.receive(channel.Message{Text: text, Forwarded: from}).lacks(en.Answered)
		}
	})
}

func TestRemovedSendersRunsAreCancelled(t *testing.T) {
	const withoutBob = "allow: [ann], admins: [ada]"
	for name, remove := range map[string]func(*fixture){
		"on a reload":  func(f *fixture) { f.edit(withoutBob) },
		"on a restart": func(f *fixture) { f.load(withoutBob, ""); f.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, teamKeys, func(f *fixture) {
				f.sayInGroup(ann, "slow")
				f.sayInGroup(bob, "one")
				f.sayInGroup(ann, "two")
				f.say(bob, "slow")
				remove(f)
				advance(5 * time.Minute)
				f.wantStatuses(run.Succeeded, run.Cancelled, run.Succeeded, run.Cancelled)
			})
		})
	}
}

func TestFormerAdminCannotAnswerPermissions(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ada, "/whoami") // This makes her chat known to the bridge.
		f.say(ann, "exec make")
		id := f.chat(ada).question()
		f.edit("allow: [ann, ada], admins: [bob]")
		f.say(ada, "/allow "+id).is(en.NotYours)
	})
}

func TestGroupSeesOnlyItsOwnRunsAndSchedules(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.must(f.service.Bind(chat.Binding{Channel: "work", Binding: domain.Binding{Scope: "sender", ID: ada, Target: domain.Target{Agent: "main"}, Session: "fixed"}}))
		name := f.say(ada, "/schedule in 2h see the doctor").find(`[0-9a-f]{8}`)
		f.sayInGroup(ada, "/schedule in 3h stand-up")
		f.say(ada, "hang private matter")
		f.say(eve, "hello")

		f.sayInGroup(ada, "/schedule").has("stand-up").lacks("doctor")
		for _, verb := range []string{"pause", "resume", "run", "remove"} {
			f.sayInGroup(ada, "/schedule "+verb+" "+name).is(en.NoSuchSchedule)
		}
		f.sayInGroup(ada, "/status").lacks("private")
		f.sayInGroup(ada, "/pair").lacks(eve)
		f.say(ada, "/stop")
		f.sayInGroup(ada, "/usage").lacks("tokens in")
		f.sayInGroup(ada, "/retry").is(en.NothingToRetry)

		f.say(ada, "/schedule").has("doctor").has("stand-up")
		f.say(ada, "/usage").has("tokens in")
	})
}

func TestStopDoesNotCancelFlows(t *testing.T) {
	withFixture(t, teamKeys+", offers: [gate]", func(f *fixture) {
		f.publish("gate", `steps: [{id: gate, approve: "Ship it?"}]`)
		f.say(ann, "/run gate")
		flow := f.runs()[0].ID
		f.say(ann, "hang")
		f.say(ann, "/stop").has("/stop " + flow)
		f.wantStatuses(run.Waiting, run.Cancelled)
		f.say(ann, "/stop").has("/stop " + flow)
		f.wantStatuses(run.Waiting, run.Cancelled)
		f.say(ann, "/stop "+flow)
		f.wantStatuses(run.Cancelled, run.Cancelled)
	})
}

func TestPrivateFilesAreNotSent(t *testing.T) {
	withFixture(t, teamKeys+", offers: [spare, own]", func(f *fixture) {
		private := []string{".env.local", ".git/config", ".ssh/id_ed25519", "app/.npmrc", "data.old/errand.db", "data.old/token"}
		for _, name := range private {
			f.write(name, "private")
		}
		if os.Symlink(".env.local", filepath.Join(f.workspace, "notes.txt")) == nil {
			private = append(private, "notes.txt")
		}

		taken, err := backup.Take(f.t.Context(), f.store, f.data)
		f.must(err)
		defer taken.Close()
		var archive strings.Builder
		f.must(taken.Write(&archive))
		f.write("holiday.bin", archive.String())

		f.say(bob, "/agent own")
		f.say(bob, "hello")
		bobFile := filepath.Join(f.turnLog.all()[0].Dir, "plan.txt")
		f.must(os.WriteFile(bobFile, []byte("private"), 0o600))
		f.say(bob, "say MEDIA:plan.txt").has("file plan.txt: private")

		for _, name := range append(private, "holiday.bin", bobFile) {
			f.say(ann, "say MEDIA:"+name).has("was not sent").lacks(separator)
		}
		f.say(ann, "read "+bobFile).has("asks for permission")
	})
}

func TestAnAgentWithoutFileAccessSendsNoFile(t *testing.T) {
	withFixture(t, teamKeys+", offers: [remote]", func(f *fixture) {
		f.write("notes.txt", "private")
		f.say(ann, "/agent remote")
		f.say(ann, "say MEDIA:notes.txt").lacks("private", "📎")
	})
}

func TestRepeatedFileIsStoredAndSentOnce(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.write("plot.txt", "dots")
		for range 2 {
			if sent := f.say(ann, "say "+strings.Repeat("MEDIA:plot.txt\n", 20)); strings.Count(sent.text, ": dots") != 1 {
				t.Errorf("the chat got %q", sent.text)
			}
		}
		if stored, _ := filepath.Glob(filepath.Join(f.data, "files/*/*/*")); len(stored) != 1 {
			t.Errorf("stored %q", stored)
		}
	})
}
