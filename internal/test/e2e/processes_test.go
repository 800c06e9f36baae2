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

func TestOrphans(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*site, *server){
		"shutdown":         func(_ *site, srv *server) { srv.terminate() },
		"kill and restart": func(s *site, srv *server) { s.crash(srv) },
		"new": func(s *site, srv *server) {
			_, err := srv.api.PostMessage(s.t.Context(), "c", client.Message{Text: "/new"})
			check(s.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, oneAgent(acpEntry("")))
			unrelated := s.launch(exec.Command("sleep", "600"))
			srv := s.online()
			var pids []int
			for word := range strings.FieldsSeq(srv.reply(srv.prompt("c", `@@pid @@say " " @@child`))) {
				pid, err := strconv.Atoi(word)
				check(t, err)
				wantEqual(t, "alive between turns", acptest.Alive(pid), true)
				pids = append(pids, pid)
			}
			wantEqual(t, "processes", len(pids), 2)

			end(s, srv)
			for _, pid := range pids {
				acptest.AwaitExit(t, pid)
			}
			wantEqual(t, "the unrelated process is alive", acptest.Alive(unrelated.cmd.Process.Pid), true)
		})
	}
}

func TestNotACP(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	s := newSite(t, oneAgent(`{kind: acp, command: [sh, mute.sh], handshake_timeout: 500ms}`)+chat.channel(""))
	s.write("mute.sh", "echo $$ >pid\nwhile read -r line; do :; done\n")
	srv := s.online()

	// On a busy machine the time may be up before the script has begun.
	for turns := 1; s.read("pid") == ""; turns++ {
		chat.Say(userAlice, "hello")
		r := srv.settled(srv.received(turns)[turns-1])
		contains(t, r.Status+" "+r.Error, "failed ", "500ms", "ACP")
		if t.Failed() {
			return
		}
	}
	chat.shows(userAlice, "ACP")
	acptest.AwaitExit(t, s.pidIn("pid"))
}

func TestReplayedHistory(t *testing.T) {
	t.Parallel()
	chat := fakeWeCom(t)
	s := newSite(t, oneAgent(acpEntry("", acptest.NoResume))+chat.channel(""))
	srv := s.online()
	for _, text := range []string{"old1", "old2", "old3"} {
		chat.Say(userAlice, "@@say "+text)
	}
	srv.delivered(srv.received(3)...)

	srv = s.crash(srv)
	chat.Say(userAlice, "@@say new")
	id := srv.received(4)[3]
	srv.delivered(id)
	chat.wantChat(userAlice, "old1", "old2", "old3", "new")
	wantNone(t, inline(chat.Bubbles(userAlice)[3])+inline(srv.timeline(id)), "old1", "old2", "old3")
	wantEqual(t, "the stored text", srv.traced(id, trace.Text), "new")

	chat.Say(userAlice, "@@recall")
	contains(t, srv.reply(srv.received(5)[4]), "old1", "old2", "old3")
}

func TestInheritedToken(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	s := newSite(t, oneAgent(acpEntry(""))+strings.Replace(chat.channel(""), telegramtest.Token, "${TELEGRAM_TOKEN}", 1))
	s.env = append(s.env, "TELEGRAM_TOKEN="+telegramtest.Token, "UNRELATED=anything", "LANG=C.UTF-8")
	s.write(".env", "IN_DOTENV=anything\n")
	srv := s.online()
	chat.Say(userAlice, "@@env")

	printed := srv.reply(srv.received(1)[0])
	contains(t, printed, "PATH=/usr/bin:/bin", "LANG=C.UTF-8", "GORACE=atexit_sleep_ms=0")
	for line := range strings.Lines(printed) {
		if name, _, _ := strings.Cut(line, "="); !slices.Contains([]string{"PATH", "HOME", "TMPDIR", "LANG", "PWD", "GORACE"}, name) {
			t.Errorf("the agent was given %s", line)
		}
	}
}
