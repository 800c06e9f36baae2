package acp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
	"errand/internal/host/keeper"
)

func TestCheck(t *testing.T) {
	t.Parallel()
	missing, mute := acp.Defaults(), fakeSettings(acptest.Mute)
	missing.Command, missing.Install = []string{"no-such-adapter"}, "get no-such-adapter"
	mute.HandshakeTimeout = 50 * time.Millisecond
	for _, test := range []struct {
		settings     *acp.Settings
		want, detail string
	}{
		{fakeSettings(), "installed:true handshake:true logged in:true", "opened a session"},
		{fakeSettings(acptest.LoggedOut), "installed:true handshake:true logged in:false", "Run `acptest login`"},
		{mute, "installed:true handshake:false", "no answer to initialize"},
		{missing, "installed:false", "To install it: get no-such-adapter"},
	} {
		t.Run(test.want, func(t *testing.T) {
			t.Parallel()
			dir, records := t.TempDir(), t.TempDir()
			a := acp.New(*test.settings, newSupervisor(t, records, 0))
			defer a.Close()
			found := a.Check(t.Context(), agent.CheckOptions{Dir: dir})
			var checks []string
			for _, finding := range found {
				checks = append(checks, fmt.Sprint(finding.Name, ":", finding.OK))
			}
			if strings.Join(checks, " ") != test.want || !strings.Contains(found[len(found)-1].Detail, test.detail) {
				t.Errorf("found %+v", found)
			}
			// A keeper removes its record a moment after its child has ended.
			left, _ := filepath.Glob(filepath.Join(records, "*"))
			for _, file := range left {
				if pid := keeper.ReadRecord(file).Leader; pid != 0 {
					if process, err := os.FindProcess(pid); err == nil && process.Signal(syscall.Signal(0)) == nil {
						t.Error("the process outlived the examination")
					}
				}
			}
		})
	}
}

func TestStagesAreForSlowPartsOnly(t *testing.T) {
	t.Parallel()
	const restoring = agent.Stage("restoring the session")
	starting := agent.Stage("starting " + filepath.Base(os.Args[0]))
	expect := func(c *chat, want ...agent.Stage) {
		t.Helper()
		if got := agenttest.EventsOf[agent.Stage](c.ask("hello")); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	expect(c, starting)
	expect(c)
	expect(newChat(t, c.agent, "b"))
	c.agent.Release("a")
	expect(c, restoring)
	c.agent.Close()
	c.agent = newAgent(t, fakeSettings())
	expect(c, starting, restoring)
}
