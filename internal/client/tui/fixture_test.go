package tui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image/color"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"go.uber.org/goleak"

	"errand/internal/agent/acp/acptest"
	"errand/internal/app"
	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
	"errand/internal/client/tui/tuitest"
)

// idle is an argument for WaitFor. It matches the screen when no turn is running.
const idle = "!esc stops"

func TestMain(m *testing.M) {
	acptest.Main()
	// If input arrives while a program quits, Bubble Tea's reader blocks forever on a private channel.
	goleak.VerifyTestMain(m,
		goleak.IgnoreTopFunction("github.com/charmbracelet/ultraviolet.(*TerminalReader).sendEvents"),
		goleak.IgnoreTopFunction("charm.land/bubbletea/v2.(*Program).shutdownInput.func1"))
}

// A fixture is a real server with a scripted agent named bot.
type fixture struct {
	t       *testing.T
	dir     string
	address app.Address
	api     *client.Client
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	s := &fixture{t: t, dir: t.TempDir()}
	check(t, os.Mkdir(filepath.Join(s.dir, "agent"), 0o755))
	command, _ := json.Marshal(acptest.Command(acptest.Controls))
	config, err := app.LoadConfig(s.write("errand.yaml", fmt.Sprintf(
		"data: data\nagents:\n  bot: {kind: acp, dir: agent, command: %s, env: {GORACE: atexit_sleep_ms=0}, handshake_timeout: 1m}\n", command)))
	check(t, err)
	server, err := app.Start(app.Options{Config: config, Log: slog.DiscardHandler})
	check(t, err)
	s.address, s.api = server.Address, client.New(server.Address.URL, server.Address.Token)
	t.Cleanup(func() {
		s.api.Close()
		check(t, server.Close())
	})
	return s
}

func (s *fixture) write(name, content string) (path string) {
	path = filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(s.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (s *fixture) publish(source string) {
	_, err := s.api.PublishFlow(s.t.Context(), client.Draft{File: "flow.yaml", Source: source})
	check(s.t, err)
}

func (s *fixture) latestRun() client.Run {
	page, err := s.api.Runs(s.t.Context(), "", "", 1)
	check(s.t, err)
	r, err := s.api.Run(s.t.Context(), page.Items[0].ID)
	check(s.t, err)
	return r
}

// uiOptions override the defaults: a dark terminal of 80 by 40 cells that shows the conversation "talk".
type uiOptions struct {
	width, height int
	conversation  string
	background    color.Color
	env           []string
}

// A testUI is the program running on an emulated terminal.
type testUI struct {
	*tuitest.Terminal
	program *tea.Program
	ended   chan error
}

// A crlfWriter adds a carriage return before each newline, as a terminal driver does.
type crlfWriter struct{ *tuitest.Terminal }

func (c crlfWriter) Write(p []byte) (int, error) {
	_, err := c.Terminal.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
	return len(p), err
}

func (s *fixture) openUI(w uiOptions) *testUI {
	s.t.Helper()
	input, keyboard, err := os.Pipe()
	check(s.t, err)
	w.width, w.height, w.conversation = cmp.Or(w.width, 80), cmp.Or(w.height, 40), cmp.Or(w.conversation, "talk")
	terminal := tuitest.New(s.t, w.width, w.height, cmp.Or[color.Color](w.background, color.Black), keyboard)
	dial := func(context.Context) (*client.Client, error) { return client.New(s.address.URL, s.address.Token), nil }
	api, _ := dial(s.t.Context())
	options := Options{
		Conn: reconnect.New(api, dial), Conversation: w.conversation, Dir: s.dir,
		Input: input, Output: crlfWriter{terminal}, Env: append([]string{"TERM=xterm-256color"}, w.env...),
	}
	ctx, stop := context.WithCancel(context.Background())
	ui := &testUI{terminal, newProgram(ctx, newModel(ctx, options), options), make(chan error, 1)}
	tea.WithWindowSize(w.width, w.height)(ui.program)
	go func() {
		defer close(ui.ended)
		_, err := ui.program.Run()
		ui.ended <- err
	}()
	s.t.Cleanup(func() {
		ui.program.Quit()
		<-ui.ended
		stop()
		options.Conn.Close()
		keyboard.Close()
	})
	ui.WaitFor("· "+w.conversation, "!… · ")
	return ui
}

func (s *testUI) resize(width, height int) {
	s.Resize(width, height)
	s.program.Send(tea.WindowSizeMsg{Width: width, Height: height})
}

func (s *testUI) send(text string) {
	s.Paste(text)
	s.Type(tuitest.Enter)
}

// say returns the agent directive that streams text in small pieces.
func say(text string) string {
	words := []string{"@@say"}
	for piece := range slices.Chunk([]rune(text), 23) {
		words = append(words, strconv.Quote(string(piece)))
	}
	return strings.Join(words, " ") + " "
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is:\n%v\nwant:\n%v", what, got, want)
	}
}
