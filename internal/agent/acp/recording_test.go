package acp_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/agenttest"
	"errand/internal/test/testkit/outside"
)

func TestRecordings(t *testing.T) {
	t.Parallel()
	root := filepath.Join(outside.Shared(t), "data", "acp")
	const (
		hello    = `says\(Hello from the scripted model.\) usage\(10 5\) ok`
		recalled = `says\(history-present\) usage\(10 5\) ok`
		finished = `says\(Tool step finished.\) usage\(\d+ \d+\) ok`
		pinged   = `(asks\(.*\) )?tool\(.*PONG-FROM-GO.*\) ` + finished
	)
	asks := func(file string) string {
		return `asks\((write|command echo '.*' >) /workspace/` + file + `.txt\) `
	}
	for scenario, want := range map[string]string{
		"1-init-text":            hello,
		"2-write-allow":          asks("allow_once") + `tool\(.*\) ` + finished,
		"3-write-deny":           asks("reject_once") + `failed\(.*\) says.* ok`,
		"4-cancel-in-permission": asks("cancel") + `failed\(.*\) says\(\) (usage.* )?error\(stopped by the test\)`,
		"5-cancel-stream":        `says\((tick\d )+\) (usage.* )?error\(stopped by the test\) / ` + recalled,
		"6-model-error":          `says\(\) error\(.*scripted failure.*\)`,
		"7-load":                 recalled,
		"8-resume":               recalled,
		"10-mcp-http":            pinged,
		"11-mcp-stdio":           pinged,
		"12-image":               hello,
		"14-aimock":              `says\(Hello from the third-party mock server.\) (usage\S* \S* )?ok( / asks\(write .*note.txt\) tool.* ` + finished + `)?`,
	} {
		for _, vendor := range []string{"opencode", "gemini", "codex"} {
			name, want := vendor+"/"+scenario, want
			if name == "codex/3-write-deny" {
				want = asks("reject_once") + `failed\(\) says\(\) usage.* error\(.*cancelled.*denied permission.*\)`
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				got := replayTurns(t, filepath.Join(root, name+".ndjson"))
				if !regexp.MustCompile(`(?s)^` + want + `$`).MatchString(got) {
					t.Errorf("got  %s\nwant %s", got, want)
				}
			})
		}
	}
}

// An agent that is offered version 2 may still answer with version 1, which works. An agent that answers with
// version 2 is refused before any prompt, because its turns would seem to end at once.
func TestRecordedVersions(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"opencode/9-offer-v2": `"OpenCode 1.19.5" speaks ACP 1, and can restore sessions`,
		"gemini/9-offer-v2":   `"gemini-cli 0.72.0" speaks ACP 1, and can restore sessions`,
		"codex/9-offer-v2":    "it speaks version 2 of ACP, not 1",
		"codex/15-v2-turn":    "it speaks version 2 of ACP, not 1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newChat(t, newReplayAgent(t, filepath.Join(outside.Shared(t), "data", "acp", name+".ndjson")), "a")
			refused := strings.HasPrefix(name, "codex")
			found := c.agent.Check(t.Context(), agent.CheckOptions{Dir: c.Dir})
			if len(found) < 2 || found[1].OK == refused || !strings.Contains(found[1].Detail, want) {
				t.Errorf("found %+v", found)
			}
			if refused {
				agenttest.WantError(t, c.fail("hello"), agent.ErrNotStarted, want)
			}
		})
	}
}

// These recordings prompt two sessions at once, and then prompt the busy session again. This client never
// does the latter, so the replay stops before it, and the first turn hangs until it is cancelled.
func TestRecordedSessionsSideBySide(t *testing.T) {
	t.Parallel()
	for _, vendor := range []string{"opencode", "gemini", "codex"} {
		t.Run(vendor, func(t *testing.T) {
			t.Parallel()
			a := newReplayAgent(t, untilSecondPrompt(t, filepath.Join(outside.Shared(t), "data", "acp", vendor, "13-second-prompt-while-busy.ndjson")))
			first, last := make(chan struct{}), make(chan struct{})
			slow := newChat(t, a, "a").start(&agenttest.Host{OnEvent: func(event agent.Event) {
				switch event {
				case agent.Text("tick0 "):
					close(first)
				case agent.Text("tick11 "):
					close(last)
				}
			}}, "slow")
			await := func(tick <-chan struct{}) {
				select {
				case <-tick:
				case err := <-slow.ended:
					t.Fatalf("the slow turn ended: %v", err)
				}
			}
			await(first)
			if got := summarise(newChat(t, a, "b").ask("quick"), nil); got != "says(Hello from the scripted model.) usage(10 5) ok" {
				t.Errorf("the quick turn: %s", got)
			}
			await(last)
			slow.stop(t)
			if got := summarise(slow.Host, nil); !regexp.MustCompile(`^says\((tick\d+ ){12,}\) ok$`).MatchString(got) {
				t.Errorf("the slow turn: %s", got)
			}
		})
	}
}

// untilSecondPrompt copies a recording up to the prompt that is sent to a busy session.
func untilSecondPrompt(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	data = data[:bytes.LastIndex(data, []byte(`"session/prompt"`))]
	path = filepath.Join(t.TempDir(), filepath.Base(path))
	if err := os.WriteFile(path, data[:bytes.LastIndexByte(data, '\n')+1], 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newReplayAgent(t *testing.T, path string) *acp.Agent {
	settings := acp.Defaults()
	settings.Command, settings.IdleTimeout = []string{os.Args[0], replayFlag, path}, 10*time.Second
	return newAgent(t, settings)
}

// replayTurns runs a recording's turns through the adapter, and summarises their events.
func replayTurns(t *testing.T, path string) string {
	c := newChat(t, newReplayAgent(t, path), "a")
	var summary []string
	for _, line := range readRecording(path) {
		if c.Session == "" && (line.Method == "session/load" || line.Method == "session/resume") {
			c.Session, c.MustRestore = line.Params.SessionID, true
		}
		if line.Method != "session/prompt" {
			continue
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		host := &agenttest.Host{
			OnEvent: func(event agent.Event) {
				if event == agent.Text("tick0 ") {
					cancel(errStop)
				}
			},
			OnPermit: func(ctx context.Context, _ agent.Permission) bool {
				if strings.Contains(path, "cancel-in-permission") {
					cancel(errStop)
					<-ctx.Done()
				}
				return !strings.Contains(path, "write-deny")
			},
		}
		summary = append(summary, summarise(host, c.run(ctx, host, "as recorded")))
		cancel(nil)
	}
	return strings.Join(summary, " / ")
}

func summarise(host *agenttest.Host, err error) string {
	var b strings.Builder
	for _, p := range host.Permissions() {
		fmt.Fprintf(&b, "asks(%s %s%s) ", p.Effect, strings.Join(p.Paths, " "), p.Command)
	}
	ended := agenttest.EventsOf[agent.ToolEnded](host)
	if len(ended) != len(agenttest.EventsOf[agent.ToolStarted](host)) {
		b.WriteString("unpaired ")
	}
	for _, tool := range ended {
		fmt.Fprintf(&b, "%s(%s) ", map[bool]string{false: "tool", true: "failed"}[tool.Failed], tool.Result)
	}
	// Codex opens each turn with a warning about the scripted model, as text to a client without notices.
	fmt.Fprintf(&b, "says(%s) ", regexp.MustCompile(`^Warning: .*\n\n`).ReplaceAllString(host.Text(), ""))
	for _, usage := range agenttest.EventsOf[agent.Usage](host) {
		fmt.Fprintf(&b, "usage(%d %d) ", usage.InputTokens, usage.OutputTokens)
	}
	if err != nil {
		return fmt.Sprintf("%serror(%v)", &b, err)
	}
	return b.String() + "ok"
}
