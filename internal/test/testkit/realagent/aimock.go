package realagent

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/test/testkit/outside"
)

//go:embed testdata/aimock.mjs
var aimockDriver string

// A Fixture scripts the model's reply to a prompt. Each request gets the first fixture that matches, or HTTP
// 404 if none matches.
type Fixture struct {
	// Prompt must occur in the newest user message. An empty Prompt matches every message.
	Prompt string
	// Earlier must occur in an earlier message, so that the Answer proves that the history arrived.
	Earlier string

	// WritePath makes the model first call the agent's own tool to write WriteText to that file.
	// The Answer follows the tool's result.
	WritePath, WriteText string
	// Command is like WritePath, for the agent's tool that runs a command line.
	Command string
	// InOwnSandbox makes Codex run the Command inside its own sandbox. Otherwise Codex asks to leave that sandbox.
	InOwnSandbox bool
	// ReadPath is like WritePath, for Claude Code's tool that reads a file.
	ReadPath string
	// Tool is like WritePath, for one of Errand's tools, with Arguments as JSON.
	Tool, Arguments string
	// Calls is like WritePath, for any of the agent's own tools. It holds the arguments as JSON by the tool's name.
	// The model calls the one that the agent offers.
	Calls map[string]string
	// Preamble is what the model says before it calls a tool.
	Preamble string

	// Answer is streamed eight characters at a time, after Reasoning.
	Answer, Reasoning string
	// Pause comes before each chunk.
	Pause time.Duration
	// CutAfter drops the connection after this many chunks.
	CutAfter int
	// Status refuses the request with this HTTP status, and Answer as the message.
	Status int
}

// Slow returns a fixture that streams for ten minutes, for a turn that will be cancelled. It streams
// increasing numbers, because Gemini CLI ends a turn if the model repeats itself.
func Slow(prompt string) Fixture {
	var numbers strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&numbers, "%6d, ", i)
	}
	return Fixture{Prompt: prompt, Answer: numbers.String(), Pause: 100 * time.Millisecond}
}

// A Model is a running aimock, which speaks the OpenAI, Gemini and Anthropic dialects.
type Model struct {
	// URL has no path. OpenAI clients add /v1.
	URL string

	t   testing.TB
	log string
}

// A Request is a request to the model, in the same form for every dialect.
type Request struct {
	Messages []Message
	// Tools is empty if the agent only requests a title for the session.
	Tools []string
}

// A Message has the role system, user, assistant or tool.
type Message struct {
	Role, Text string
}

// Aimock starts a scripted model on loopback for the rest of the test.
func Aimock(t testing.TB, fixtures ...Fixture) *Model {
	t.Helper()
	node, modules, dir := outside.Node(t), outside.NodeModules(t), t.TempDir()
	script, err := json.Marshal(fixtures)
	if err != nil {
		t.Fatal(err)
	}
	log := writeFile(t, filepath.Join(dir, "requests.jsonl"), "")
	cmd := exec.CommandContext(t.Context(), node,
		writeFile(t, filepath.Join(dir, "aimock.mjs"), aimockDriver), modules,
		writeFile(t, filepath.Join(dir, "fixtures.json"), string(script)), log)
	cmd.Env, cmd.Stderr = []string{"HOME=" + dir}, t.Output()
	// The driver exits when its input closes, so it also ends if the test is killed.
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatalf("start aimock: %v", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // killed by the test's context

	url, err := bufio.NewReader(stdout).ReadString('\n')
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("start aimock: got %q for its URL: %v", url, err)
	}
	return &Model{URL: strings.TrimSpace(url), t: t, log: log}
}

// Saw reports whether any request so far had a message that contains text.
func (m *Model) Saw(text string) bool {
	m.t.Helper()
	return slices.ContainsFunc(m.Requests(), func(r Request) bool {
		return slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Text, text) })
	})
}

// Requests returns the requests so far, oldest first.
func (m *Model) Requests() []Request {
	m.t.Helper()
	log, err := os.ReadFile(m.log)
	if err != nil {
		m.t.Fatal(err)
	}
	var requests []Request
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var request Request
		if err := json.Unmarshal(line, &request); err != nil {
			m.t.Fatalf("read aimock's requests: %v", err)
		}
		requests = append(requests, request)
	}
	return requests
}
