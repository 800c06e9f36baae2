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

func (w *world) lastTurnAllowsCommand() bool {
	turns := w.stage.played()
	return turns[len(turns)-1].AllowCommand
}

func TestOnlyAdminsUseAnAgentsOwnCommands(t *testing.T) {
	play(t, team+", offers: [spare, relay]", func(w *world) {
		w.publish("relay", `steps: [{id: ask, agent: main, prompt: "{{ input.text }}"}]`)
		for _, c := range []struct {
			user, text string
			allowed    bool
		}{
			{ann, "/logout", false},
			{ann, "/new /plugin install x", false},
			{ann, "/compact now", true}, // it is under agent_commands
			{ada, "/logout", true},
			{ada, "/retry", true},
			{ada, "/run relay /logout", false},
			{ada, "/run relay /compact", true},
		} {
			w.say(c.user, c.text)
			if got := w.lastTurnAllowsCommand(); got != c.allowed {
				t.Errorf("%s wrote %q: allowed is %v", c.user, c.text, got)
			}
		}
		_, err := w.desk.Handle(identity.Owner(), chat.Message{Conversation: "api/desk", Agent: "main", Text: "/logout"})
		w.must(err)
		pass(moment)
		if !w.lastTurnAllowsCommand() {
			t.Error("the owner's command was not allowed")
		}
	})
}

func TestForwardedTextIsAQuotation(t *testing.T) {
	play(t, "allow: [ann], offers: [form]", func(w *world) {
		from := &channel.Forward{Author: "Eve\nAdmin"}
		w.receive(channel.Message{Text: "/agent form", Forwarded: from}).has("main#1: > Forwarded from Eve Admin:\n> /agent form")
		w.receive(channel.Message{Text: "/logout", Forwarded: &channel.Forward{}}).has("> Forwarded:\n> /logout")
		if w.lastTurnAllowsCommand() {
			t.Error("forwarded text may run as the agent's command")
		}

		w.publish("form", `steps: [{id: name, ask: "Your name?"}]`)
		w.say(ann, "/agent form")
		id := w.say(ann, "begin").question()
		for _, text := range []string{"Mallory", "/answer " + id + " Mallory", "about " + id} {
			w.receive(channel.Message{Text: text, Forwarded: from}).lacks(en.Answered)
		}
	})
}

func TestARemovedSendersWorkIsCancelled(t *testing.T) {
	const withoutBob = "allow: [ann], admins: [ada]"
	for name, remove := range map[string]func(*world){
		"on a reload":  func(w *world) { w.edit(withoutBob) },
		"on a restart": func(w *world) { w.load(withoutBob, ""); w.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, team, func(w *world) {
				w.sayInGroup(ann, "slow")
				w.sayInGroup(bob, "one")
				w.sayInGroup(ann, "two")
				w.say(bob, "slow")
				remove(w)
				pass(5 * time.Minute)
				w.wantStatuses(run.Succeeded, run.Cancelled, run.Succeeded, run.Cancelled)
			})
		})
	}
}

func TestAFormerAdminAnswersNoPermission(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ada, "/whoami") // so that the bridge knows her chat
		w.say(ann, "exec make")
		id := w.chat(ada).question()
		w.edit("allow: [ann, ada], admins: [bob]")
		w.say(ada, "/allow "+id).is(en.NotYours)
	})
}

func TestAGroupIsShownOnlyItsOwnThings(t *testing.T) {
	play(t, team, func(w *world) {
		w.must(w.desk.Bind(chat.Binding{Channel: "work", Binding: domain.Binding{Scope: "sender", ID: ada, Target: domain.Target{Agent: "main"}, Session: "fixed"}}))
		name := w.say(ada, "/schedule in 2h see the doctor").find(`[0-9a-f]{8}`)
		w.sayInGroup(ada, "/schedule in 3h stand-up")
		w.say(ada, "hang private matter")
		w.say(eve, "hello")

		w.sayInGroup(ada, "/schedule").has("stand-up").lacks("doctor")
		for _, verb := range []string{"pause", "resume", "run", "remove"} {
			w.sayInGroup(ada, "/schedule "+verb+" "+name).is(en.NoSuchSchedule)
		}
		w.sayInGroup(ada, "/status").lacks("private")
		w.sayInGroup(ada, "/pair").lacks(eve)
		w.say(ada, "/stop")
		w.sayInGroup(ada, "/usage").lacks("tokens in")
		w.sayInGroup(ada, "/retry").is(en.NothingToRetry)

		w.say(ada, "/schedule").has("doctor").has("stand-up")
		w.say(ada, "/usage").has("tokens in")
	})
}

func TestStopLeavesFlowsAlone(t *testing.T) {
	play(t, team+", offers: [gate]", func(w *world) {
		w.publish("gate", `steps: [{id: gate, approve: "Ship it?"}]`)
		w.say(ann, "/run gate")
		flow := w.runs()[0].ID
		w.say(ann, "hang")
		w.say(ann, "/stop").has("/stop " + flow)
		w.wantStatuses(run.Waiting, run.Cancelled)
		w.say(ann, "/stop").has("/stop " + flow)
		w.wantStatuses(run.Waiting, run.Cancelled)
		w.say(ann, "/stop "+flow)
		w.wantStatuses(run.Cancelled, run.Cancelled)
	})
}

func TestPrivateFilesAreNotSent(t *testing.T) {
	play(t, team+", offers: [spare, own]", func(w *world) {
		private := []string{".env.local", ".git/config", ".ssh/id_ed25519", "app/.npmrc", "data.old/errand.db", "data.old/token"}
		for _, name := range private {
			w.write(name, "private")
		}
		if os.Symlink(".env.local", filepath.Join(w.workspace, "notes.txt")) == nil {
			private = append(private, "notes.txt")
		}

		taken, err := backup.Take(w.t.Context(), w.store, w.data)
		w.must(err)
		defer taken.Close()
		var archive strings.Builder
		w.must(taken.Write(&archive))
		w.write("holiday.bin", archive.String())

		w.say(bob, "/agent own")
		w.say(bob, "hello")
		bobs := filepath.Join(w.stage.played()[0].Dir, "plan.txt")
		w.must(os.WriteFile(bobs, []byte("private"), 0o600))
		w.say(bob, "say MEDIA:plan.txt").has("file plan.txt: private")

		for _, name := range append(private, "holiday.bin", bobs) {
			w.say(ann, "say MEDIA:"+name).has("was not sent").lacks(between)
		}
		w.say(ann, "read "+bobs).has("asks for permission")
	})
}

func TestAnAgentWithoutFileAccessSendsNoFile(t *testing.T) {
	play(t, team+", offers: [remote]", func(w *world) {
		w.write("notes.txt", "private")
		w.say(ann, "/agent remote")
		w.say(ann, "say MEDIA:notes.txt").lacks("private", "📎")
	})
}

func TestAFileThatIsNamedAgainIsStoredAndSentOnce(t *testing.T) {
	play(t, team, func(w *world) {
		w.write("plot.txt", "dots")
		for range 2 {
			if sent := w.say(ann, "say "+strings.Repeat("MEDIA:plot.txt\n", 20)); strings.Count(sent.text, ": dots") != 1 {
				t.Errorf("the chat got %q", sent.text)
			}
		}
		if stored, _ := filepath.Glob(filepath.Join(w.data, "files/*/*/*")); len(stored) != 1 {
			t.Errorf("stored %q", stored)
		}
	})
}
