package acp_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
	"errand/internal/host/proc"
)

const (
	ownerFlag = "-own-agent"
	// familyPrompt makes the agent answer with three process ids: its own and those of two children.
	familyPrompt = `@@pid @@say " " @@child @@say " " @@child detached`
)

func TestOrphans(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can trace a detached child")
	}
	// The bystander is the same program as the agent, under another supervisor.
	bystander := newChat(t, newAgent(t, fakeSettings()), "a").number("@@pid")
	t.Cleanup(func() {
		if !acptest.Alive(bystander) {
			t.Error("an unrelated process was ended")
		}
	})

	for name, end := range map[string]func(*testing.T, *acp.Settings) string{
		"new conversation": func(t *testing.T, settings *acp.Settings) string {
			settings.Process = acp.PerConversation
			c := newChat(t, newAgent(t, settings), "a")
			defer c.agent.Release("a")
			return c.ask(familyPrompt).Text()
		},
		"last conversation of a shared process": func(t *testing.T, settings *acp.Settings) string {
			a := newAgent(t, settings)
			first, last := newChat(t, a, "first"), newChat(t, a, "last")
			family := first.ask(familyPrompt).Text()
			last.ask("hello")
			a.Release("first")
			last.expect("@@pid", strconv.Itoa(parseFamily(t, family)[0]))
			a.Release("last")
			return family
		},
		"idle time": func(t *testing.T, settings *acp.Settings) string {
			settings.KeepAlive = time.Millisecond
			family := newChat(t, newAgent(t, settings), "a").ask(familyPrompt).Text()
			for _, pid := range parseFamily(t, family) {
				acptest.AwaitExit(t, pid)
			}
			return family
		},
		"shutdown": func(t *testing.T, settings *acp.Settings) string {
			c := newChat(t, newAgent(t, settings), "a")
			defer c.agent.Close()
			return c.ask(familyPrompt).Text()
		},
		"crash of the agent": func(t *testing.T, settings *acp.Settings) string {
			c := newChat(t, newAgent(t, settings), "a")
			defer func() { agenttest.WantError(t, c.fail("@@crash"), agent.ErrCutOff) }()
			return c.ask(familyPrompt).Text()
		},
		"kill and restart": killAndRestart,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, pid := range parseFamily(t, end(t, fakeSettings())) {
				if acptest.Alive(pid) {
					t.Errorf("process %d survived", pid)
				}
			}
		})
	}
}

func parseFamily(t *testing.T, text string) (pids [3]int) {
	t.Helper()
	if _, err := fmt.Sscan(text, &pids[0], &pids[1], &pids[2]); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return pids
}

func killAndRestart(t *testing.T, _ *acp.Settings) string {
	dir := t.TempDir()
	owner := exec.CommandContext(t.Context(), os.Args[0], ownerFlag, dir)
	owner.Stderr = t.Output()
	_, _ = owner.StdinPipe()
	stdout, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	var family string
	_, _ = fmt.Fscanf(stdout, "%q", &family)
	_ = owner.Process.Kill()
	_ = owner.Wait()

	pids := parseFamily(t, family)
	acptest.AwaitExit(t, pids[0]) // The agent exits with its input, which orphans its children.
	if !acptest.Alive(pids[1]) || !acptest.Alive(pids[2]) {
		t.Fatal("the kill left no orphans to clear up")
	}
	newSupervisor(t, filepath.Join(dir, "records"), 0)
	return family
}

// ownAgent acts as Errand, in a process that the test kills.
func ownAgent(dir string) {
	procs, err := proc.Open(filepath.Join(dir, "records"), 0)
	if err != nil {
		log.Fatal(err)
	}
	host := new(agenttest.Host)
	if err := acp.New(*fakeSettings(), procs).Run(context.Background(), agent.Turn{Dir: dir, Prompt: familyPrompt}, host); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", host.Text())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestNotACP(t *testing.T) {
	t.Parallel()
	settings := fakeSettings(acptest.Mute, acptest.Banner)
	settings.HandshakeTimeout = 2 * time.Second
	err := newChat(t, newAgent(t, settings), "a").fail("hello")
	agenttest.WantError(t, err, agent.ErrNotStarted, "handshake_timeout", "starts an ACP agent", acptest.BannerText)
	_, stderr, _ := strings.Cut(err.Error(), "standard error: pid ")
	if pid, _ := strconv.Atoi(stderr); pid == 0 || acptest.Alive(pid) {
		t.Errorf("process %q is not known to be gone", stderr)
	}
}

func TestAgentsThatCannotStart(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ command, words []string }{
		"missing":    {[]string{"no-such-agent"}, []string{"no-such-agent", "install it"}},
		"bad usage":  {[]string{os.Args[0], "-no-such-flag"}, []string{"exit status 2", "standard error", "--acp"}},
		"logged out": {acptest.Command(acptest.LoggedOut), []string{"not logged in", "acptest login"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := acp.Defaults()
			settings.Command = test.command
			agenttest.WantError(t, newChat(t, newAgent(t, settings), "a").fail("hello"), agent.ErrNotStarted, test.words...)
		})
	}
}

func TestInheritedToken(t *testing.T) {
	t.Setenv("TELEGRAM_TOKEN", "123:secret")
	t.Setenv("TZ", "Asia/Shanghai")
	settings := fakeSettings()
	settings.Env = map[string]string{"OWN_KEY": "mine"}
	env := strings.Split(newChat(t, newAgent(t, settings), "a").ask("@@env").Text(), "\n")
	if !slices.Contains(env, "OWN_KEY=mine") || !slices.Contains(env, "TZ=Asia/Shanghai") {
		t.Error("the agent lacks its own variable, or one of the base set")
	}
	base := regexp.MustCompile(`^(OWN_KEY|PATH|HOME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|SSH_AUTH_SOCK|(?i:\w+_PROXY)|SSL_CERT_\w+|\w+_CA_\w+)$`)
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if name == "TELEGRAM_TOKEN" || runtime.GOOS == "linux" && !base.MatchString(name) {
			t.Errorf("the agent was given %s", name)
		}
	}
}

func TestOpenCodeLosesNoMessageToAnExpiredConnection(t *testing.T) {
	t.Parallel()
	settings := fakeSettings(acptest.ExpiredConnection)
	settings.IdleTimeout = 10 * time.Second
	c := newChat(t, newAgent(t, settings), "a")
	c.expect("@@say first", "first")
	c.expect("@@ask edit", "reject_once")
}
