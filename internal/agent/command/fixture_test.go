package command_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/command"
	"errand/internal/host/proc"
)

const programFlag = "-program"

// TestMain also acts as the programs that the tests run.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != programFlag {
		goleak.VerifyTestMain(m)
		return
	}
	if os.Args[2] == "deaf" {
		os.Exit(0)
	}
	input, _ := io.ReadAll(os.Stdin)
	switch mode := os.Args[2]; mode {
	case "cat":
		fmt.Print(string(input))
	case "args":
		fmt.Printf("%q %q", os.Args[3:], input)
	case "fail":
		fmt.Print(string(input))
		fmt.Fprint(os.Stderr, "no credit")
		os.Exit(3)
	case "hang":
		fmt.Fprint(os.Stderr, "waiting")
		time.Sleep(time.Hour)
	default:
		runConformance(mode, string(input))
	}
}

// runConformance prints the conformance suite's reply, as text or in Gemini's dialect.
func runConformance(format, prompt string) {
	var earlier []string
	if history, latest, found := strings.Cut(prompt, "\nThe new message:\n\n"); found {
		for _, match := range regexp.MustCompile(`<user>\n(.*)\n</user>`).FindAllStringSubmatch(history, -1) {
			earlier = append(earlier, match[1])
		}
		prompt = latest
	}
	reply, _ := agenttest.ReplyTo(prompt, earlier)
	type object = map[string]any
	send := func(line object) {
		if format != command.Text {
			_ = json.NewEncoder(os.Stdout).Encode(line)
		}
	}
	send(object{"type": "init"})
	for _, tool := range reply.Tools {
		send(object{"type": "tool_use", "tool_id": tool.ID, "tool_name": tool.Title})
	}
	for _, tool := range reply.Tools {
		send(object{"type": "tool_result", "tool_id": tool.ID, "output": tool.Result, "status": map[bool]string{false: "success", true: "error"}[tool.Failed]})
	}
	for _, piece := range reply.Chunks {
		if send(object{"type": "message", "role": "assistant", "content": piece}); format == command.Text {
			fmt.Print(piece)
		}
	}
	switch {
	case reply.End == agenttest.Finish:
		send(object{"type": "result", "status": "success"})
	case reply.End == agenttest.Hang:
		time.Sleep(time.Hour)
	case reply.End == agenttest.Fail && format == command.Text:
		fmt.Fprintln(os.Stderr, agenttest.FailureMessage)
		os.Exit(1)
	case reply.End == agenttest.Fail:
		send(object{"type": "result", "status": "error", "error": object{"message": agenttest.FailureMessage}})
	case format == command.Text: // Text has no final event, so only a signal can cut it off.
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
	}
}

func program(mode string) *command.Settings {
	settings := command.Defaults()
	settings.Command = []string{os.Args[0], programFlag, mode}
	settings.Env = map[string]string{"GORACE": "atexit_sleep_ms=0"}
	return settings
}

func newAgent(t *testing.T, settings *command.Settings) *command.Agent {
	t.Helper()
	procs, err := proc.Open(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(procs.Close)
	return command.New(*settings, procs)
}

func runTurn(t *testing.T, settings *command.Settings, turn agent.Turn) (*agenttest.Host, error) {
	t.Helper()
	if turn.Dir == "" {
		turn.Dir = t.TempDir()
	}
	host := new(agenttest.Host)
	return host, host.RunTurn(t.Context(), t, newAgent(t, settings), turn)
}

func expect(t *testing.T, settings *command.Settings, turn agent.Turn, want string) *agenttest.Host {
	t.Helper()
	host, err := runTurn(t, settings, turn)
	if err != nil || host.Text() != want {
		t.Errorf("got %.300q, want %.300q: %v", host.Text(), want, err)
	}
	return host
}

// summarise writes a turn's events on one line, with the pieces of text joined.
func summarise(host *agenttest.Host, err error) string {
	var b strings.Builder
	for _, event := range host.Events() {
		switch e := event.(type) {
		case agent.Text:
			fmt.Fprintf(&b, "<%s>", e)
		case agent.ToolStarted:
			fmt.Fprintf(&b, "start(%s %s) ", e.Title, e.Paths)
		case agent.ToolEnded:
			fmt.Fprintf(&b, "end(%s %v) ", e.Result, e.Failed)
		default:
			fmt.Fprintf(&b, "%s(%.33s) ", strings.TrimPrefix(fmt.Sprintf("%T", e), "agent."), fmt.Sprint(e))
		}
	}
	switch {
	case errors.Is(err, agent.ErrCutOff):
		b.WriteString("cut")
	case err != nil:
		_, reason, _ := strings.Cut(err.Error(), " ")
		b.WriteString(reason)
	default:
		b.WriteString("ok")
	}
	return strings.ReplaceAll(b.String(), "><", "")
}
