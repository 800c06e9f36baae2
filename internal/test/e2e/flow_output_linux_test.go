package e2e

import (
	"io"
	"os/exec"
	"strings"
	"testing"
)

// buildFlow prints many lines and a progress bar, and fails when the file go exists.
const buildFlow = `steps: [{id: make, run: [sh, -c, 'seq 100000; printf "10%%\r\033[32m50%%\033[0m"; until [ -e go ]; do sleep 0.02; done; echo; echo broken >&2; exit 1']}]`

func TestRunAndShowPrintTheEndOfLiveOutput(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.write("draft.yaml", buildFlow)
	srv := f.serve()
	p := f.start("run", "draft.yaml")
	id := p.awaitRunID()
	p.awaitOutput(p.stderr, "  make: 50%\n")
	shown, _ := f.run(0, "show", id)
	wantContains(t, shown, "make: prints, from line 99982 on", " 100000\n", " 50%\n")
	wantAbsent(t, shown+p.stderr.String(), "99981", "10%", "\x1b", "␛")

	f.killAndRestart(srv)
	p.awaitOutput(p.stderr, "make: went on during a restart")
	f.write("go", "")
	wantEqual(t, "exit code", p.wait(), 1)
	shown, _ = f.run(0, "show", id)
	wantContains(t, shown, "exit status 1: broken")
	wantEqual(t, "times that show has the output", strings.Count(shown, "50%"), 1)
	wantEqual(t, "times that run has the output", strings.Count(p.stderr.String(), "50%"), 1)
}

func TestRunErasesLiveOutputAtATerminal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.write("draft.yaml", buildFlow)
	master, tty := openPTY(t)
	screen := newOutputBuffer()
	go io.Copy(screen, master) //nolint:errcheck // The copy ends when the terminal closes.
	cmd := exec.Command("sh", "-c", `TERM=xterm exec "$0" run draft.yaml 2>&0`, binary)
	cmd.Stdin = tty
	p := f.startCommand(cmd)
	p.awaitOutput(screen, "make: 50%\x1b[?7h")
	f.write("go", "")
	p.awaitOutput(screen, "\x1b[?7h\r\x1b[K✗ make: failed")
}

func TestChatShowsTheLatestLineOfACommand(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, chat.channelConfig("offers: [build]"))
	f.write("build.yaml", "name: build\n"+buildFlow)
	f.run(0, "flow", "publish", "build.yaml")
	f.serveHealthy()
	chat.Say(userAlice, "/run build")
	chat.awaitDraft(userAlice, "make: 50%")
	f.write("go", "")
	chat.awaitText(userAlice, "broken")
}
