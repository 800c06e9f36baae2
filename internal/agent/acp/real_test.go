package acp_test

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/agenttest"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func TestRealOpenCode(t *testing.T) { driveRealAgent(t, realagent.OpenCode, true) }
func TestRealGemini(t *testing.T)   { driveRealAgent(t, realagent.Gemini, true) }
func TestRealCodex(t *testing.T)    { driveRealAgent(t, realagent.Codex, false) }
func TestRealClaude(t *testing.T)   { driveRealAgent(t, realagent.Claude, true) }
func TestRealQwen(t *testing.T)     { driveRealAgent(t, realagent.Qwen, true) }

func driveRealAgent(t *testing.T, recipe func(testing.TB, string) ([]string, map[string]string), hasWriteTool bool) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	dir := t.TempDir()
	allowed, denied, made := filepath.Join(dir, "allowed.txt"), filepath.Join(dir, "denied.txt"), filepath.Join(dir, "made.txt")
	// Long, since Gemini CLI describes a long command where it would show a short one.
	command := "touch " + made + " " + filepath.Join(dir, strings.Repeat("x", 150))
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "@@recall", Earlier: "PINEAPPLE", Answer: "The word was PINEAPPLE."},
		realagent.Fixture{Prompt: "@@allow", WritePath: allowed, WriteText: "hi\n", Answer: "Written."},
		realagent.Fixture{Prompt: "@@deny", WritePath: denied, WriteText: "hi\n", Answer: "Not written."},
		realagent.Fixture{Prompt: "@@run", Command: command, Answer: "Ran."},
		realagent.Fixture{Prompt: "@@fail", Status: 400, Answer: "out of credit"},
		realagent.Slow("@@slow"),
		realagent.Fixture{Answer: "Hello from the model."},
	)
	settings := acp.Defaults()
	settings.Command, settings.Env = recipe(t, model.URL)
	settings.HandshakeTimeout, settings.IdleTimeout = 3*time.Minute, 3*time.Minute
	c := newChat(t, newAgent(t, settings), "a")
	c.Dir = dir

	c.expect("The word is PINEAPPLE.", "Hello from the model.")

	useTool := func(prompt string, allow bool, want agent.Permission, file string) {
		host := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool { return allow }}
		if err := c.run(t.Context(), host, prompt); err != nil {
			t.Fatalf("%s: %v", prompt, err)
		}
		if asked := host.Permissions(); len(asked) != 1 || asked[0].Effect != want.Effect || asked[0].Command != want.Command ||
			want.Paths != nil && !slices.Equal(asked[0].Paths, want.Paths) {
			t.Errorf("%s: asked %+v", prompt, asked)
		}
		if ended := agenttest.EventsOf[agent.ToolEnded](host); len(ended) != 1 || ended[0].Failed == allow {
			t.Errorf("%s: tools %+v", prompt, ended)
		}
		if _, err := os.Stat(file); (err == nil) != allow {
			t.Errorf("%s: the file: %v", prompt, err)
		}
	}
	useTool("@@run", true, agent.Permission{Effect: agent.Command, Command: command}, made)
	if hasWriteTool {
		useTool("@@allow", true, agent.Permission{Effect: agent.Write, Paths: []string{allowed}}, allowed)
		useTool("@@deny", false, agent.Permission{Effect: agent.Write, Paths: []string{denied}}, denied)
	}

	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	agenttest.WantError(t, c.run(ctx, &agenttest.Host{OnEvent: func(event agent.Event) {
		if _, said := event.(agent.Text); said {
			cancel(errStop)
		}
	}}, "@@slow"), errStop)

	// In a session of their own: an agent may join a prompt that failed to the next.
	other := newChat(t, c.agent, "b")
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	other.Files = []agent.File{attach(t, "a.png", "image/png", picture.Bytes()), attach(t, "my notes.txt", "text/plain", []byte("notes"))}
	other.expect("Look.", "Hello from the model.")
	if !slices.ContainsFunc(model.Requests(), func(r realagent.Request) bool {
		return slices.ContainsFunc(r.Messages, func(m realagent.Message) bool { return strings.Contains(m.Text, other.Files[1].Path) })
	}) {
		t.Error("the model was not told where the file is")
	}
	other.Files = nil
	agenttest.WantError(t, other.fail("@@fail"), nil, "out of credit")

	c.agent.Close()
	c.agent, c.MustRestore = newAgent(t, settings), true
	defer c.agent.Close()
	c.expect("@@recall", "The word was PINEAPPLE.")
}

func TestRealClaudeRestoresTheConversationThatFollowsClear(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Which word", Earlier: "APPLE", Answer: "APPLE"},
		realagent.Fixture{Prompt: "Which word", Earlier: "BANANA", Answer: "BANANA"},
		realagent.Fixture{Answer: "Noted."},
	)
	settings := acp.Defaults()
	settings.Command, settings.Env = realagent.Claude(t, model.URL)
	c := newChat(t, newAgent(t, settings), "a")
	c.AllowCommand = true
	restart := func() {
		c.agent.Close()
		c.agent = newAgent(t, settings)
	}
	c.expect("The codeword is APPLE.", "Noted.")
	c.ask("/clear")
	c.expect("The codeword is BANANA.", "Noted.")
	restart()
	c.expect("Which word?", "BANANA")
	c.ask("/clear")
	restart()
	c.expect("Which word?", "Noted.")
}
