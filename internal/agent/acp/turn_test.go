package acp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, process := range []string{acp.Shared, acp.PerConversation} {
		t.Run(process, func(t *testing.T) {
			t.Parallel()
			settings := fakeSettings()
			settings.Process = process
			agenttest.Run(t, agenttest.Harness{Tools: true, New: func(t *testing.T) agent.Agent { return newAgent(t, settings) }})
		})
	}
}

func TestEvents(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings(acptest.Banner)), "a")
	got := c.ask(`@@think hmm @@plan look @@noise @@tool grep "two hits" @@fail cat gone @@call fs/write_text_file @@say "" @@usage 7 2`).Events()
	want := []agent.Event{
		agent.Stage("starting " + filepath.Base(os.Args[0])),
		agent.Thought("hmm"),
		agent.Plan{{Text: "look", Status: "pending"}},
		agent.ToolStarted{ID: "call-1", Title: "grep"},
		agent.ToolEnded{ID: "call-1", Title: "grep", Result: "two hits"},
		agent.ToolStarted{ID: "call-2", Title: "cat"},
		agent.ToolEnded{ID: "call-2", Title: "cat", Result: "gone", Failed: true},
		agent.Text("-32601"),
		agent.Usage{InputTokens: 7, OutputTokens: 2},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestSlowHostLosesNothing(t *testing.T) {
	t.Parallel()
	const chunks = 6000
	var want strings.Builder
	for i := range chunks {
		fmt.Fprint(&want, i, " ")
	}
	seen := 0
	host := &agenttest.Host{OnEvent: func(agent.Event) {
		seen++
		if seen%1000 == 1 {
			time.Sleep(100 * time.Millisecond) // The host is slow: the pipe fills meanwhile.
		}
	}}
	err := newChat(t, newAgent(t, fakeSettings()), "a").run(t.Context(), host, fmt.Sprint("@@count ", chunks))
	if err != nil || host.Text() != want.String() {
		t.Errorf("got %d of %d chunks: %v", seen, chunks, err)
	}
}

func TestLongLines(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	megabyte := strings.Repeat("x", 1<<20)
	c.expect(megabyte, megabyte)
	agenttest.WantError(t, c.fail(fmt.Sprint("@@big ", 32<<20)), agent.ErrCutOff, "32 MiB")
	c.expect("@@say again", "again")
}

func TestAbnormalEnds(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	agenttest.WantError(t, c.fail("@@stop max_tokens"), nil, "limit of tokens")
	agenttest.WantError(t, c.fail("@@stop max_turn_requests"), nil, "limit of model requests")
	agenttest.WantError(t, c.fail("@@stop refusal"), nil, "refused")
	agenttest.WantError(t, c.fail("@@stop bored"), nil, `"bored"`)
	agenttest.WantError(t, c.fail("@@stop"), nil, "no reason")
	agenttest.WantError(t, c.fail("@@ask edit path=a.txt @@stop cancelled"), nil, "cancelled", `denied permission for "edit a.txt"`)
	agenttest.WantError(t, c.fail(`@@error "out of credit"`), nil, "out of credit")
	agenttest.WantError(t, c.fail(`@@crash "\x1b[31mout of memory\x1b[0m"`), agent.ErrCutOff, "exit status 3", "error: out of memory")
}

func TestPermissions(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	for _, test := range []struct {
		prompt string
		allow  bool
		chosen string
		want   []agent.Permission
	}{
		{"@@ask edit path=a.txt", true, "allow_once", []agent.Permission{{Title: "edit a.txt", Effect: agent.Write, Paths: []string{"a.txt"}}}},
		{"@@ask read", false, "reject_once", []agent.Permission{{Title: "read", Effect: agent.Read}}},
		{"@@ask fetch", false, "reject_once", []agent.Permission{{Title: "fetch", Effect: agent.Network}}},
		{"@@ask other", true, "allow_once", []agent.Permission{{Title: "other"}}},
		{`@@ask execute command="go test"`, true, "allow_once", []agent.Permission{
			{Title: "execute go test", Effect: agent.Command, Command: "go test", Input: `{"command":"go test"}`},
		}},
		{"@@ask edit only=always", true, "reject_once", nil},
	} {
		host := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool { return test.allow }}
		if err := c.run(t.Context(), host, test.prompt); err != nil || host.Text() != test.chosen {
			t.Errorf("%s: chose %q, want %q: %v", test.prompt, host.Text(), test.chosen, err)
		}
		got := host.Permissions()
		for i := range got {
			got[i].ID = "" // the agent chooses it
		}
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: asked %+v, want %+v", test.prompt, got, test.want)
		}
		if notes := agenttest.EventsOf[agent.Note](host); (len(notes) == 1) != (test.want == nil) {
			t.Errorf("%s: notes %q", test.prompt, notes)
		}
	}
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	settings := fakeSettings()
	settings.IdleTimeout = 50 * time.Millisecond
	c := newChat(t, newAgent(t, settings), "a")
	agenttest.WantError(t, c.fail("@@hang"), agent.ErrCutOff, "no sign of life", "idle_timeout")
}

func TestWaitingForPermissionIsNotIdle(t *testing.T) {
	t.Parallel()
	settings := fakeSettings()
	settings.IdleTimeout = time.Second
	host := &agenttest.Host{OnPermit: func(ctx context.Context, _ agent.Permission) bool {
		select {
		case <-time.After(settings.IdleTimeout * 3 / 2):
			return true
		case <-ctx.Done():
			return false
		}
	}}
	if err := newChat(t, newAgent(t, settings), "a").run(t.Context(), host, "@@ask edit"); err != nil || host.Text() != "allow_once" {
		t.Errorf("got %q, %v", host.Text(), err)
	}
}

func TestSettingsCheck(t *testing.T) {
	t.Parallel()
	var faults []string
	fault := func(key, _ string) { faults = append(faults, key) }
	acp.Defaults().Check(fault)
	(&acp.Settings{Process: "own", IdleTimeout: -1}).Check(fault)
	if want := []string{"process", "handshake_timeout", "idle_timeout", "keep_alive", "background_timeout"}; !slices.Equal(faults, want) {
		t.Errorf("got faults in %q, want %q", faults, want)
	}
}
