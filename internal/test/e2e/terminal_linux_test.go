package e2e

import (
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"errand/internal/channel/channeltest"
	"errand/internal/client/tui/tuitest"
	"errand/internal/test/testkit/outside"
)

// A console is `errand chat` on a pseudo-terminal that is connected to a terminal emulator.
type console struct {
	*tuitest.Terminal
	*process
	tty *os.File
	// initialSettings holds the terminal driver's settings from before the program started.
	initialSettings unix.Termios
}

// openPTY opens both ends of a pseudo-terminal, and closes them when the test ends.
func openPTY(t testing.TB) (master, tty *os.File) {
	t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		outside.Skip(t, "needs a pseudo-terminal: %v", err)
	}
	t.Cleanup(func() { master.Close() })
	check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	check(t, err)
	tty, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	t.Cleanup(func() { tty.Close() })
	return master, tty
}

func openConsole(f *fixture, args ...string) *console {
	f.t.Helper()
	master, tty := openPTY(f.t)
	c := &console{Terminal: tuitest.New(f.t, 100, 40, color.Black, master), tty: tty}
	check(f.t, unix.IoctlSetWinsize(int(tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: 100, Row: 40}))
	c.initialSettings = c.settings(f.t)
	go io.Copy(c.Terminal, master) //nolint:errcheck // The copy ends when the terminal closes.

	cmd := exec.Command("sh", append([]string{"-c", `TERM=xterm-256color exec "$0" chat --conversation talk "$@" >&0`, binary}, args...)...)
	cmd.Stdin, cmd.SysProcAttr = tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	c.process = f.startCommand(cmd)
	c.WaitFor("· talk", "!… · ")
	return c
}

func (c *console) settings(t testing.TB) unix.Termios {
	settings, err := unix.IoctlGetTermios(int(c.tty.Fd()), unix.TCGETS)
	check(t, err)
	return *settings
}

func TestTheTerminalIsRestored(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	for _, signal := range []syscall.Signal{0, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		c := openConsole(f)
		if c.settings(t) == c.initialSettings || len(c.ChangedModes()) == 0 {
			t.Fatal("the running program has altered nothing")
		}
		if signal == 0 {
			c.Type("hello", tuitest.Enter)
			c.WaitFor("\nhello\n", "!esc stops")
			c.Type(tuitest.Ctrl('d'))
			c.awaitOutput(c.stderr, `--conversation "talk"`)
		} else {
			c.signal(signal)
		}
		wantEqual(t, fmt.Sprint("the exit code after ", signal), c.wait(), 0)
		c.WaitUntil(fmt.Sprint("its modes back after ", signal), func() bool { return len(c.ChangedModes()) == 0 })
		wantEqual(t, fmt.Sprint("the driver's settings after ", signal), c.settings(t), c.initialSettings)
	}
}

func TestTerminalReconnectsAfterAServerCrash(t *testing.T) {
	t.Parallel()
	for handover, cutOff := range map[string]int{"2m": 0, "0s": 1} {
		t.Run("handover "+handover, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "handover: "+handover+"\n"+botConfig("{kind: command, dir: agent, command: [sh, answer.sh], repeatable: true}"))
			f.write("agent/answer.sh", `printf 'Begun, %s' "$(cat)"; echo >> starts; until [ -e go ]; do sleep 0.02; done; printf ' ended.'`)
			srv := f.serve()
			c := openConsole(f)
			c.Type("one", tuitest.Enter)
			c.WaitFor("\nBegun, one\n")
			srv.kill()
			c.WaitFor("The server is away")
			c.Type("two", tuitest.Enter)
			c.WaitFor("❯ two\n")

			f.serve() // The new server has a different port.
			pollUntil(t, "the agent is at work", func() bool { return len(f.read("agent/starts")) == 1+cutOff })
			f.write("agent/go", "")
			screen := c.WaitFor("\nBegun, one ended.\n\n❯ two\n\nBegun, two ended.\n", "!esc stops")
			wantEqual(t, "answers on the screen", strings.Count(screen, "Begun"), 2)
			wantEqual(t, "notes of a restart", strings.Count(screen, "Cut off by a restart"), cutOff)
			wantEqual(t, "starts of the agent", len(f.read("agent/starts")), 2+cutOff)
		})
	}
}

func TestChatAndTerminalHaveTheSameCommands(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, chat.channelConfig("admins: ["+userAlice+"]"))
	f.serveHealthy()
	c := openConsole(f)

	chat.Say(userAlice, "/help")
	help := chat.awaitText(userAlice, "/whoami")[0].Text
	commands := regexp.MustCompile(`(?m)^• (/\w+).*?: (.*)$`).FindAllStringSubmatch(help, -1)
	wantEqual(t, "chat has commands", len(commands) > 10, true)
	c.Type("/")
	for _, command := range commands {
		c.WaitFor("› "+command[1], command[2])
		c.Type(tuitest.Down)
	}
	c.Type(tuitest.Tab) // The selection stayed on the last command, so the menu has no more.
	c.WaitFor("❯ " + commands[len(commands)-1][1] + "\n")

	for i, command := range []string{"/help", "/stop", "/allow", "/retry", "/new", "/run"} {
		if i > 0 {
			chat.Say(userAlice, command)
		}
		reply := chat.Wait(t, userAlice, func(bubbles []channeltest.Bubble) bool { return len(bubbles) > i && !bubbles[i].Open })[i].Text
		c.Type(tuitest.Ctrl('u'), command, tuitest.Enter)
		squeezed := func(text string) string { return strings.Join(strings.Fields(text), " ") }
		c.WaitUntil(reply, func() bool {
			return strings.Contains(squeezed(c.Screen()), squeezed("❯ "+command+" "+reply+" ──"))
		})
	}
}
