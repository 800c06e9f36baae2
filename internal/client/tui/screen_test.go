package tui

import (
	"encoding/base64"
	"errors"
	"fmt"
	"image/color"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/tuitest"
)

const sample = "# Review\n\n" +
	"The build is **mostly fine** 🎉, cafe\u0301 included. 这个版本修复了三个问题，包括中文换行、表情符号的宽度，以及终端在窗口大小改变之后的重绘。\n\n" +
	"| Check | 状态 | Notes |\n|---|:-:|--:|\n| unit | ✅ 通过 | all of them on the first try |\n| lint | 警告 | e\u0301 |\n\n" +
	"1. Fix it:\n   ```go\n   func sum(xs []int) int { // adds 数字, in a line that is long\n   \treturn 42\n   }\n   ```\n2. Ship.\n\nThe end."

// shownAt holds the expected rendering of sample at each width.
var shownAt = map[int]string{
	40: `Review

The build is mostly fine 🎉, cafe´
included. 这个版本修复了三个问题，包括中
文换行、表情符号的宽度，以及终端在窗口大
小改变之后的重绘。

Check │  状态   │                  Notes
──────┼─────────┼───────────────────────
unit  │ ✅ 通过 │     all of them on the
      │         │              first try
lint  │  警告   │                      e´

1. Fix it:
   ╭─ go
   │ func sum(xs []int) int { // adds 数
   ┆ 字, in a line that is long
   │     return 42
   │ }
   ╰─
2. Ship.

The end.`,
	80: `Review

The build is mostly fine 🎉, cafe´ included. 这个版本修复了三个问题，包括中文换
行、表情符号的宽度，以及终端在窗口大小改变之后的重绘。
` + unwrapped,
	200: `Review

The build is mostly fine 🎉, cafe´ included. 这个版本修复了三个问题，包括中文换行、表情符号的宽度，以及终端在窗口大小改变之后的重绘。
` + unwrapped,
}

const unwrapped = `
Check │  状态   │                        Notes
──────┼─────────┼─────────────────────────────
unit  │ ✅ 通过 │ all of them on the first try
lint  │  警告   │                            e´

1. Fix it:
   ╭─ go
   │ func sum(xs []int) int { // adds 数字, in a line that is long
   │     return 42
   │ }
   ╰─
2. Ship.

The end.`

// waitForSample waits until the turn has ended and the screen shows sample at the given width.
func waitForSample(s *testUI, width int) {
	s.WaitFor("\n"+strings.ReplaceAll(shownAt[width], "´", "\u0301")+"\n", idle, "\n"+strings.Repeat("─", width)+"\n")
}

func TestAnswerRendersAtEachWidth(t *testing.T) {
	s := newFixture(t)
	for width := range shownAt {
		w := uiOptions{width: width, conversation: fmt.Sprint("at", width)}
		streamed := s.openUI(w)
		streamed.send(say(sample))
		waitForSample(streamed, width)
		waitForSample(s.openUI(w), width) // A second terminal loads the whole answer from the history.
	}
}

func TestResizeMidStream(t *testing.T) {
	s := newFixture(t)
	gate, ui := acptest.NewGate(t), s.openUI(uiOptions{width: 200})
	first, rest, _ := strings.Cut(sample, "| lint")
	ui.send(say(first) + gate.Directive("half") + " " + say("| lint"+rest))
	half := gate.Wait()
	ui.WaitFor("│ all of them on the first try\n", "esc stops")
	ui.resize(40, 40)
	ui.WaitFor("│     all of them on the\n", "esc stops", "!\nThe end.")
	half.Pass()
	waitForSample(ui, 40)
	ui.resize(80, 30)
	waitForSample(ui, 80)
	ui.resize(3, 2)
	ui.resize(200, 40)
	waitForSample(ui, 200)
}

func TestCopyByOSC52(t *testing.T) {
	s := newFixture(t)
	const code = "all:\n\techo 你好"
	const answer = "Try:\n\n```make\n" + code + "\n```\n\nDone\x1b[201~."
	osc52 := func(text string) string { return "\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)) + "\a" }

	plain := s.openUI(uiOptions{})
	plain.send(say(answer))
	plain.WaitFor("\nDone", idle)
	plain.Type(tuitest.Ctrl('y'), tuitest.Enter)
	plain.WaitForOutput(osc52(strings.ReplaceAll(answer, "\x1b", "␛")))
	plain.Type(tuitest.Ctrl('y'), tuitest.Down, tuitest.Enter)
	plain.WaitForOutput(osc52(code))
	wantEqual(t, "sequences for tmux", strings.Count(plain.Output(), "\x1bPtmux;"), 0)

	inTmux := s.openUI(uiOptions{env: []string{"TERM=tmux-256color"}})
	inTmux.WaitFor("\nDone")
	inTmux.Type(tuitest.Ctrl('y'), "make", tuitest.Down, tuitest.Enter)
	inTmux.WaitForOutput(osc52(code) + "\x1bPtmux;\x1b" + osc52(code) + "\x1b\\")
}

func TestEscapeSequencesNeverReachTheTerminal(t *testing.T) {
	s := newFixture(t)
	const hostile = "A\x1b]0;pwned\aB\x1b]52;c;cHduZWQ=\x1b\\C\x1b[?1337h\u009b1337mD\x1bP1337\x1b\\\r\b\u202eE"
	const shown = "A␛]0;pwned␇B␛]52;c;cHduZWQ=␛\\C␛[?1337h\ufffd1337mD␛P1337␛\\␍␈\ufffdE"
	quoted := strconv.Quote(hostile)
	ui := s.openUI(uiOptions{width: 200, height: 60})
	ui.Type(tuitest.Ctrl('o'))
	ui.send(fmt.Sprintf("@@think %[1]s @@plan %[1]s @@fail %[1]s %[1]s ", quoted) +
		say("```"+hostile+"\n"+hostile+"\n```\n\n| a |\n|-|\n| "+hostile+" |\n\n&#27;[?1337h [link](https://example.com/&#27;]0;pwned&#7;)\n\n") +
		"@@ask execute command=" + quoted + " @@error " + quoted)
	ui.WaitFor("\n    "+shown, "[ ] "+shown, "│ "+shown, "\n␛[?1337h ", "\n? "+shown, "[y] yes")
	ui.Type("y")
	ui.WaitFor("Failed: ", idle)
	for key, title := range map[byte]string{'r': "Runs", 't': "Conversations", 'y': "Copy"} {
		ui.Type(tuitest.Ctrl(key))
		ui.WaitFor(title+" ❯", "› ")
	}
	ui.Type(tuitest.Esc)
	ui.Paste("F\x1b]0;pwned\a")
	ui.WaitFor("❯ F")
	for _, sequence := range []string{"\x1b]0;", "\x1b]52", "\x1b[?1337", "\u009b", "\x1bP1337", "\u202e"} {
		if strings.Contains(ui.Output(), sequence) {
			t.Errorf("the terminal got %q", sequence)
		}
	}
}

func TestModesAreRestored(t *testing.T) {
	s := newFixture(t)
	for name, c := range map[string]struct {
		end  func(*testUI)
		want error
	}{
		"quit":            {func(s *testUI) { s.Type(tuitest.Ctrl('d')) }, nil},
		"panic in Update": {func(s *testUI) { s.program.Send(callback(func() { panic("on purpose") })) }, tea.ErrProgramPanic},
		"panic beside it": {func(s *testUI) { s.program.Send(tea.BatchMsg{func() tea.Msg { panic("on purpose") }}) }, tea.ErrProgramPanic},
	} {
		ui := s.openUI(uiOptions{})
		for _, mode := range []string{"mode 1002", "mode 1049", "mode 2004", "keyboard protocol"} {
			if !slices.Contains(ui.ChangedModes(), mode) {
				t.Fatalf("the running program has altered only %q", ui.ChangedModes())
			}
		}
		c.end(ui)
		if err := <-ui.ended; !errors.Is(err, c.want) {
			t.Errorf("%s: ended with %v", name, err)
		}
		wantEqual(t, "what is altered after "+name, strings.Join(ui.ChangedModes(), ", "), "")
	}
}

func TestColours(t *testing.T) {
	s := newFixture(t)
	keyword := func(theme cells.Theme) string { return theme[2] + "mfunc" }
	dark := s.openUI(uiOptions{})
	dark.send(say(sample))
	dark.WaitForOutput(keyword(cells.Dark))
	waitForSample(dark, 80)
	s.openUI(uiOptions{background: color.White}).WaitForOutput(keyword(cells.Light))

	bare := s.openUI(uiOptions{env: []string{"NO_COLOR=please"}})
	waitForSample(bare, 80)
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])(;\d+)*m`); colour.MatchString(bare.Output()) || !colour.MatchString(dark.Output()) {
		t.Errorf("with NO_COLOR, the terminal got %q", colour.FindString(bare.Output()))
	}
}

func TestFolds(t *testing.T) {
	ui := newFixture(t).openUI(uiOptions{})
	ui.send(`@@think "first\n" second @@plan read fix @@say Looking. @@tool grep "two\nhits" @@fail build oops @@say Found.`)
	screen := ui.WaitFor("▸ · Thought  second\n▸ · Plan 0/2  read\n\nLooking.\n\n▸ ✓ grep\n▸ ✗ build  oops\n\nFound.\n", idle)
	row := slices.Index(strings.Split(screen, "\n"), "▸ ✓ grep")
	ui.Type(ansi.MouseSgr(0, 3, row, false))
	ui.WaitFor("▾ ✓ grep\n    two\n    hits\n▸ ✗ build")
	ui.Type(tuitest.Ctrl('o'))
	ui.WaitFor("▾ · Thought\n    first\n    second\n▾ · Plan 0/2\n    [ ] read\n    [ ] fix\n", "▾ ✗ build\n    oops")
	ui.Type(tuitest.Ctrl('o'))
	ui.WaitFor("!▾", "Found.")
}
