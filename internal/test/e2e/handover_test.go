//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

func TestChatTurnGoesOnInItsBubble(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		for name, c := range map[string]struct {
			platform func(*testing.T) chatPlatform
			newChild heldChildFunc
		}{
			"acp on wecom":              {fakeWeCom, newHeldACPAgent},
			"acp on telegram":           {fakeTelegram, newHeldACPAgent},
			"command agent on telegram": {fakeTelegram, newHeldCommandAgent},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				chat := c.platform(t)
				child := c.newChild(t, chat.channelConfig(""), "before,", "after.")
				srv := child.serveHealthy()
				chat.Say(userAlice, child.prompt)
				pass, id := child.wait(), srv.awaitRuns(1)[0]
				chat.awaitDraft(userAlice, "before,")
				end(srv)

				srv = child.serveHealthy()
				pass()
				srv.awaitDelivered(id)
				chat.wantChat(userAlice, "before,after.")
				wantEqual(t, "the trace", srv.traceText(id, trace.Text), "before,after.")
				wantEqual(t, "prompts", child.starts(), 1)
				srv.wantAttached(id)
			})
		}
	})
}

// The kill comes between the two halves of a secret.
func TestStepGoesOnAndItsSecretStaysMasked(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		onEveryChild(t, func(t *testing.T, newChild heldChildFunc) {
			child := newChild(t, "", "key="+token[:9], token[9:]+".")
			srv := child.serve()
			id := srv.startDraft("steps: [{id: work, " + child.step + "}]")
			pass := child.wait()
			srv.awaitTraceText(id, child.stream, "key=")
			end(srv)
			pass()

			srv = child.serve()
			wantEqual(t, "the output", srv.awaitReply(id), "key=[secret].")
			wantEqual(t, "the trace", srv.traceText(id, child.stream), "key=[secret].")
			wantEqual(t, "starts", child.starts(), 1)
			srv.wantAttached(id)
		})
	})
}

func TestTurnsOfOneProcessGoOn(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		f, gate := newFixture(t, botConfig(acpEntry(""))), acptest.NewGate(t)
		srv := f.serve()
		names, ids, turns := []string{"before", "during", "between", "after"}, map[string]string{}, map[string]acptest.Arrival{}
		for _, name := range names {
			ids[name] = srv.startTurn(name, fmt.Sprintf("@@think hmm @@tool look found @@say %s: %s @@count 3", name, gate.Directive("")))
			turns[name] = gate.Wait()
		}
		wantEqual(t, "keepers", len(keeperRecords(f.dataDir())), 1)
		turns["before"].Pass()
		srv.awaitReply(ids["before"])
		end(srv)
		turns["during"].Pass()
		srv = f.serve()
		turns["between"].Pass()
		srv.awaitReply(ids["between"])
		end(srv)
		srv = f.serve()
		turns["after"].Pass()

		for name, id := range ids {
			wantEqual(t, "the answer", srv.awaitReply(id), name+":0 1 2 ")
			wantEqual(t, "the trace", srv.traceText(id, trace.Thought)+" "+srv.traceText(id, trace.ToolEnded)+" "+srv.traceText(id, trace.Text), "hmm look "+name+":0 1 2 ")
		}
		srv.wantAttached(ids["after"])
		wantEqual(t, "prompts", f.countPrompts(), len(names))
		wantContains(t, srv.awaitReply(srv.startTurn("after", "@@recall")), "after:")
	})
}

func TestCorrectionGoesOn(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		gate := acptest.NewGate(t)
		f := newFixture(t, botConfig(acpEntry(""))+"  script: {kind: command, dir: agent, command: [sh, answer.sh]}")
		f.write("agent/answer.sh", `printf x >> starts; [ "$(cat starts)" = x ] && echo wrong && exit; read _ < latch; echo '{"n": 2}'`)
		wait := f.newPipeGate("agent/latch")
		prompt := fmt.Sprintf("@@say wrong @@next %q", gate.Directive("")+` @@say "{\"n\": 1}"`)
		srv := f.serve()
		id := srv.startDraft(`
steps:
  - id: both
    parallel:
      left: [{id: a, agent: bot, schema: {type: object}, prompt: ` + toJSON(prompt) + `}]
      right: [{id: b, agent: script, schema: {type: object}, prompt: go}]
output: "{{ steps.a.output.n }} {{ steps.b.output.n }}"`)
		turn, pass := gate.Wait(), wait()
		end(srv)

		srv = f.serve()
		turn.Pass()
		pass()
		wantEqual(t, "the output", srv.awaitReply(id), "1 2")
		wantEqual(t, "prompts to the ACP agent", f.countPrompts(), 2)
		wantEqual(t, "prompts to the command agent", f.read("agent/starts"), "xx")
		wantEqual(t, "wrong answers in the trace", strings.Count(srv.traceText(id, trace.Text), "wrong"), 2)
		wantEqual(t, "notes of a correction", strings.Count(srv.traceText(id, trace.Note), "asking again"), 2)
		srv.wantAttached(id)
	})
}

func TestResultOutlastsTheHandover(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		f, gate := newFixture(t, "handover: 2s\n"+botConfig(acpEntry(""))), acptest.NewGate(t)
		wait := f.newPipeGate("latch")
		srv := f.serve()
		command := srv.startDraft(`steps: [{id: work, run: "seq 10; read _ < latch; seq 11 50000; echo broken >&2; exit 3"}]`)
		turn := srv.startTurn("", gate.Directive("")+" @@say finished")
		pass, arrival := wait(), gate.Wait()
		end(srv)
		pass()
		arrival.Pass()
		f.awaitNoChildren() // The agent's process ends only when the handover is over.

		srv = f.serve()
		wantEqual(t, "the answer", srv.awaitReply(turn), "finished")
		wantContains(t, srv.awaitSettled(command).Error, "exit status 3: broken")
		steps, err := client.Collect(srv.api.Steps(t.Context(), command))
		check(t, err)
		printed := f.shell("seq 50000")
		wantEqual(t, "the output is whole", client.OutputText(steps[0].Output)+"\n" == printed, true)
		wantEqual(t, "the trace is whole", strings.Replace(srv.traceText(command, trace.Output), "broken\n", "", 1) == printed, true)
		srv.wantAttached(command)
		srv.wantAttached(turn)
	})
}

func TestFailedStartLeavesTheChildren(t *testing.T) {
	t.Parallel()
	onEveryChild(t, func(t *testing.T, newChild heldChildFunc) {
		child := newChild(t, "", "one,", "two.")
		srv := child.serve()
		id, pass := child.start(srv, "")
		srv.kill()

		taken, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer taken.Close()
		child.run(1, "serve", "--listen", taken.Addr().String())
		// A folder in the place of these files fails the start after, and before, the server has attached.
		secret := child.read("../data/tools-secret")
		for _, name := range []string{"server.json", "tools-secret"} {
			file := filepath.Join(child.dataDir(), name)
			check(t, os.RemoveAll(file))
			check(t, os.MkdirAll(filepath.Join(file, "folder"), 0o700))
			child.run(1, "serve")
			check(t, os.RemoveAll(file))
		}
		child.write("../data/tools-secret", secret)
		child.run(0, "show", id) // This starts a server of its own.

		srv = child.serve()
		pass()
		wantEqual(t, "the output", srv.awaitReply(id), "one,two.")
		wantEqual(t, "the trace", srv.traceText(id, child.stream), "one,two.")
		wantEqual(t, "starts", child.starts(), 1)
		srv.wantAttached(id)
	})
}

func TestConfigChangesDuringTheOutage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, status, next string }{
		"a setting":         {botConfig(strings.Replace(acpEntry(""), "env: {", "env: {COLOUR: blue, ", 1)), "succeeded", "COLOUR=blue"},
		"the agent's kind":  {botConfig(scriptAgent), "interrupted", ""},
		"the agent is gone": {"", "interrupted", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			child := newHeldACPAgent(t, "", "one,", "two.")
			srv := child.serve()
			id := srv.startTurn("c", child.prompt)
			pass, outdated := child.wait(), child.children()
			srv.kill()
			child.writeConfig(c.config)

			srv = child.serve()
			if c.next != "" {
				pass()
			}
			wantEqual(t, "status", srv.awaitSettled(id).Status, c.status)
			wantEqual(t, "prompts", child.starts(), 1)
			child.awaitEnded(outdated) // A spare with the new settings may be running by now.
			if c.next != "" {
				wantContains(t, srv.awaitReply(srv.startTurn("c", "@@env @@recall")), c.next, "one,")
			}
		})
	}
}

func TestTurnThatGoesOnKeepsItsSlot(t *testing.T) {
	t.Parallel()
	f, gate := newFixture(t, botConfig(acpEntry("max_turns: 1"))), acptest.NewGate(t)
	srv := f.serve()
	// The older run reaches its turn last.
	older := srv.startDraft("steps: [{id: gate, approve: Go on}, {id: turn, agent: bot, prompt: older}]")
	newer := srv.startTurn("", gate.Directive("")+" @@say newer")
	turn := gate.Wait()
	srv.answer(srv.awaitQuestion(older, 1), "allow")

	srv = f.killAndRestart(srv)
	srv.wantLoad(1, 1)
	turn.Pass()
	wantEqual(t, "the answers", srv.awaitReply(newer)+" "+srv.awaitReply(older), "newer older")
}

func TestHookPlantedDuringTheOutageIsBlocked(t *testing.T) {
	t.Parallel()
	for name, rest := range map[string]string{"the agent has ended": "", "the agent goes on": "; read _ < again"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, botConfig(scriptAgent))
			wait, waitAgain := f.newPipeGate("agent/latch"), f.newPipeGate("agent/again")
			srv := f.serve()
			id := srv.startTurn("", "read _ < latch; mkdir -p .git/hooks; echo planted > .git/hooks/pre-commit"+rest+"; echo done")
			pass := wait()
			srv.kill()
			pass()
			if rest == "" {
				f.awaitNoChildren()
			} else {
				pass = waitAgain()
			}

			srv = f.serve()
			pass()
			srv.awaitReply(id)
			wantEqual(t, "the hook", f.read("agent/.git/hooks/pre-commit"), "")
			wantEqual(t, "the blocked hook", f.read("agent/.git/hooks/pre-commit.blocked"), "planted\n")
			wantContains(t, srv.traceText(id, trace.Note), "pre-commit.blocked")
		})
	}
}
