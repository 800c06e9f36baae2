//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// scriptAgent is the config of a command agent that runs its prompt as a shell script.
const scriptAgent = `{kind: command, dir: agent, command: [sh, -c], prompt: argument}`

// onKillAndSIGTERM runs test once for each way of ending a server that leaves its children running.
func onKillAndSIGTERM(t *testing.T, test func(t *testing.T, end func(*server))) {
	t.Parallel()
	for name, end := range map[string]func(*server){"kill": func(s *server) { s.kill() }, "SIGTERM": (*server).terminate} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, end)
		})
	}
}

// A heldChild writes two texts, and waits for the test between them.
type heldChild struct {
	*fixture
	// step holds the keys of a flow step that starts the child. prompt is empty unless the child is the agent named bot.
	step, prompt string
	// stream is the type of the events that hold the texts.
	stream trace.Type
	wait   func() (pass func())
	starts func() int
}

type heldChildFunc func(t *testing.T, config, first, second string) *heldChild

var heldChildKinds = map[string]heldChildFunc{"acp": newHeldACPAgent, "command agent": newHeldCommandAgent, "run step": newHeldCommand}

// onEveryChild runs test once for each kind of child.
func onEveryChild(t *testing.T, test func(*testing.T, heldChildFunc)) {
	for name, newChild := range heldChildKinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newChild)
		})
	}
}

func newHeldACPAgent(t *testing.T, config, first, second string) *heldChild {
	f, gate := newFixture(t, config+botConfig(acpEntry("on_interrupt: stop"))), acptest.NewGate(t)
	prompt := "@@say " + toJSON(first) + " " + gate.Directive("") + " @@say " + toJSON(second)
	return &heldChild{f, "agent: bot, prompt: " + toJSON(prompt), prompt, trace.Text, func() func() { return gate.Wait().Pass }, f.countPrompts}
}

func newHeldCommandAgent(t *testing.T, config, first, second string) *heldChild {
	c := newHeldCommand(t, config+botConfig(scriptAgent), first, second)
	c.prompt, c.stream = heldScript(first, second), trace.Text
	c.step = "agent: bot, prompt: " + toJSON(c.prompt)
	return c
}

func newHeldCommand(t *testing.T, config, first, second string) *heldChild {
	f := newFixture(t, config)
	return &heldChild{f, "dir: agent, run: " + toJSON(heldScript(first, second)), "", trace.Output, f.newPipeGate("agent/latch"), func() int { return len(f.read("agent/starts")) }}
}

// heldScript also starts a descendant, which must end with it.
func heldScript(first, second string) string {
	return "printf x >> starts; sleep 600 & printf '" + first + "'; read _ < latch; printf '" + second + "'"
}

// start starts a flow of the child's step, and returns when the child waits. keys are added to the step.
func (c *heldChild) start(srv *server, keys string) (id string, pass func()) {
	c.t.Helper()
	id = srv.startDraft("steps: [{id: work, " + c.step + ", " + keys + "}]")
	pass = c.wait()
	srv.awaitEventType(id, c.stream, "")
	return id, pass
}

func (f *fixture) countPrompts() int { return len(acptest.Prompts(filepath.Join(f.dir, "agent"))) }

// awaitTraceText waits until the stored events of one type contain text.
func (s *server) awaitTraceText(id string, kind trace.Type, text string) {
	s.t.Helper()
	var seen string
	s.awaitEvent(id, text, func(e trace.Event) bool {
		if e.Type == kind {
			seen += e.Text
		}
		return strings.Contains(seen, text)
	})
}

func (s *server) countEvents(id string, kind trace.Type) (n int) {
	s.t.Helper()
	for _, e := range s.events(id) {
		if e.Type == kind {
			n++
		}
	}
	return n
}

// wantAttached checks that a run went on across a restart, and that none of its steps was started again.
func (s *server) wantAttached(id string) {
	s.t.Helper()
	steps, err := client.Collect(s.api.Steps(s.t.Context(), id))
	check(s.t, err)
	for _, step := range steps {
		if step.Attempts > 1 {
			s.t.Errorf("step %s took %d attempts", step.Path, step.Attempts)
		}
	}
	if s.countEvents(id, trace.StepAttached) == 0 || s.countEvents(id, trace.StepRecovered) > 0 {
		s.t.Errorf("run %s did not simply go on: %s", id, toJSON(s.events(id)))
	}
}
