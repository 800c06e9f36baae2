//go:build unix

package e2e

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

func TestAgentProcessesAreNotOrphaned(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fixture, *server){
		"shutdown":         func(_ *fixture, srv *server) { srv.terminate() },
		"kill and restart": func(f *fixture, srv *server) { f.killAndRestart(srv) },
		"new": func(f *fixture, srv *server) {
			_, err := srv.api.PostMessage(f.t.Context(), "c", client.Message{Text: "/new"})
			check(f.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, botConfig(acpEntry("")))
			unrelated := f.startCommand(exec.Command("sleep", "600"))
			srv := f.serveHealthy()
			var pids []int
			for word := range strings.FieldsSeq(srv.awaitReply(srv.startTurn("c", `@@pid @@say " " @@child`))) {
				pid, err := strconv.Atoi(word)
				check(t, err)
				wantEqual(t, "alive between turns", f.agentAlive(pid), true)
				pids = append(pids, pid)
			}
			wantEqual(t, "processes", len(pids), 2)

			end(f, srv)
			for _, pid := range pids {
				f.awaitAgentExit(pid)
			}
			wantEqual(t, "the unrelated process is alive", acptest.Alive(unrelated.cmd.Process.Pid), true)
		})
	}
}

func TestAgentThatDoesNotSpeakACPTimesOut(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	f := newFixture(t, botConfig(`{kind: acp, dir: agent, command: [sh, mute.sh], handshake_timeout: 500ms}`)+chat.channelConfig(""))
	f.write("agent/mute.sh", "echo $$ >pid\nwhile read -r line; do :; done\n")
	srv := f.serveHealthy()

	// On a busy machine the time may be up before the script has begun.
	for turns := 1; f.read("agent/pid") == ""; turns++ {
		chat.Say(userAlice, "hello")
		r := srv.awaitSettled(srv.awaitRuns(turns)[turns-1])
		wantContains(t, r.Status+" "+r.Error, "failed ", "500ms", "ACP")
		if t.Failed() {
			return
		}
	}
	chat.awaitText(userAlice, "ACP")
	f.awaitAgentExit(f.readPID("agent/pid"))
}

func TestReplayedHistoryIsNotShownAgain(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	f := newFixture(t, botConfig(acpEntry("", acptest.NoResume))+chat.channelConfig(""))
	srv := f.serveHealthy()
	for _, text := range []string{"old1", "old2", "old3"} {
		chat.Say(userAlice, "@@say "+text)
	}
	srv.awaitDelivered(srv.awaitRuns(3)...)

	srv = f.killAndRestart(srv)
	chat.Say(userAlice, "@@say new")
	id := srv.awaitRuns(4)[3]
	srv.awaitDelivered(id)
	chat.wantChat(userAlice, "old1", "old2", "old3", "new")
	wantAbsent(t, toJSON(chat.Bubbles(userAlice)[3])+toJSON(srv.events(id)), "old1", "old2", "old3")
	wantEqual(t, "the stored text", srv.traceText(id, trace.Text), "new")

	chat.Say(userAlice, "@@recall")
	wantContains(t, srv.awaitReply(srv.awaitRuns(5)[4]), "old1", "old2", "old3")
}

func TestAgentDoesNotInheritTokens(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, botConfig(acpEntry(""))+strings.Replace(chat.channelConfig(""), telegramtest.Token, "${TELEGRAM_TOKEN}", 1))
	f.env = append(f.env, "TELEGRAM_TOKEN="+telegramtest.Token, "UNRELATED=anything", "LANG=C.UTF-8")
	f.write(".env", "IN_DOTENV=anything\n")
	srv := f.serveHealthy()
	chat.Say(userAlice, "@@env")

	printed := srv.awaitReply(srv.awaitRuns(1)[0])
	wantContains(t, printed, "PATH=/usr/bin:/bin", "LANG=C.UTF-8", "GORACE=atexit_sleep_ms=0")
	for line := range strings.Lines(printed) {
		if name, _, _ := strings.Cut(line, "="); !slices.Contains([]string{"PATH", "HOME", "TMPDIR", "LANG", "PWD", "GORACE"}, name) {
			t.Errorf("the agent was given %s", line)
		}
	}
}
