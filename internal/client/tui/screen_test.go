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
func showsSample(s *seat, width int) {
	s.Shows("\n"+strings.ReplaceAll(shownAt[width], "´", "\u0301")+"\n", idle, "\n"+strings.Repeat("─", width)+"\n")
}

func TestWidths(t *testing.T) {
	s := newSite(t)
	for width := range shownAt {
		w := window{width: width, conversation: fmt.Sprint("at", width)}
		streamed := s.sit(w)
		streamed.send(say(sample))
		showsSample(streamed, width)
		showsSample(s.sit(w), width) // A second terminal loads the whole answer from the history.
	}
}

func TestResizeMidStream(t *testing.T) {
	s := newSite(t)
	gate, seat := acptest.NewGate(t), s.sit(window{width: 200})
	first, rest, _ := strings.Cut(sample, "| lint")
	seat.send(say(first) + gate.Directive("half") + " " + say("| lint"+rest))
	half := gate.Wait()
	seat.Shows("│ all of them on the first try\n", "esc stops")
	seat.resize(40, 40)
	seat.Shows("│     all of them on the\n", "esc stops", "!\nThe end.")
	half.Pass()
	showsSample(seat, 40)
	seat.resize(80, 30)
	showsSample(seat, 80)
	seat.resize(3, 2)
	seat.resize(200, 40)
	showsSample(seat, 200)
}

func TestCopyByOSC52(t *testing.T) {
	s := newSite(t)
	const code = "all:\n\techo 你好"
	const answer = "Try:\n\n```make\n" + code + "\n```\n\nDone\x1b[201~."
	osc52 := func(text string) string { return "\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)) + "\a" }

	plain := s.sit(window{})
	plain.send(say(answer))
	plain.Shows("\nDone", idle)
	plain.Type(tuitest.Ctrl('y'), tuitest.Enter)
	plain.Receives(osc52(strings.ReplaceAll(answer, "\x1b", "␛")))
	plain.Type(tuitest.Ctrl('y'), tuitest.Down, tuitest.Enter)
	plain.Receives(osc52(code))
	wantEqual(t, "sequences for tmux", strings.Count(plain.Received(), "\x1bPtmux;"), 0)

	inTmux := s.sit(window{env: []string{"TERM=tmux-256color"}})
	inTmux.Shows("\nDone")
	inTmux.Type(tuitest.Ctrl('y'), "make", tuitest.Down, tuitest.Enter)
	inTmux.Receives(osc52(code) + "\x1bPtmux;\x1b" + osc52(code) + "\x1b\\")
}

func TestHostileEscapes(t *testing.T) {
	s := newSite(t)
	const hostile = "A\x1b]0;pwned\aB\x1b]52;c;cHduZWQ=\x1b\\C\x1b[?1337h\u009b1337mD\x1bP1337\x1b\\\r\b\u202eE"
	const shown = "A␛]0;pwned␇B␛]52;c;cHduZWQ=␛\\C␛[?1337h\ufffd1337mD␛P1337␛\\␍␈\ufffdE"
	quoted := strconv.Quote(hostile)
	seat := s.sit(window{width: 200, height: 60})
	seat.Type(tuitest.Ctrl('o'))
	seat.send(fmt.Sprintf("@@think %[1]s @@plan %[1]s @@fail %[1]s %[1]s ", quoted) +
		say("```"+hostile+"\n"+hostile+"\n```\n\n| a |\n|-|\n| "+hostile+" |\n\n&#27;[?1337h [link](https://example.com/&#27;]0;pwned&#7;)\n\n") +
		"@@ask execute command=" + quoted + " @@error " + quoted)
	seat.Shows("\n    "+shown, "[ ] "+shown, "│ "+shown, "\n␛[?1337h ", "? execute "+shown, "[y] yes")
	seat.Type("y")
	seat.Shows("Failed: ", idle)
	for key, title := range map[byte]string{'r': "Runs", 't': "Conversations", 'y': "Copy"} {
		seat.Type(tuitest.Ctrl(key))
		seat.Shows(title+" ❯", "› ")
	}
	seat.Type(tuitest.Esc)
	seat.Paste("F\x1b]0;pwned\a")
	seat.Shows("❯ F")
	for _, sequence := range []string{"\x1b]0;", "\x1b]52", "\x1b[?1337", "\u009b", "\x1bP1337", "\u202e"} {
		if strings.Contains(seat.Received(), sequence) {
			t.Errorf("the terminal got %q", sequence)
		}
	}
}

func TestModesAreRestored(t *testing.T) {
	s := newSite(t)
	for name, c := range map[string]struct {
		end  func(*seat)
		want error
	}{
		"quit":            {func(s *seat) { s.Type(tuitest.Ctrl('d')) }, nil},
		"panic in Update": {func(s *seat) { s.program.Send(callback(func() { panic("on purpose") })) }, tea.ErrProgramPanic},
		"panic beside it": {func(s *seat) { s.program.Send(tea.BatchMsg{func() tea.Msg { panic("on purpose") }}) }, tea.ErrProgramPanic},
	} {
		seat := s.sit(window{})
		for _, mode := range []string{"mode 1002", "mode 1049", "mode 2004", "keyboard protocol"} {
			if !slices.Contains(seat.Altered(), mode) {
				t.Fatalf("the running program has altered only %q", seat.Altered())
			}
		}
		c.end(seat)
		if err := <-seat.ended; !errors.Is(err, c.want) {
			t.Errorf("%s: ended with %v", name, err)
		}
		wantEqual(t, "what is altered after "+name, strings.Join(seat.Altered(), ", "), "")
	}
}

func TestColours(t *testing.T) {
	s := newSite(t)
	keyword := func(theme cells.Theme) string { return theme[2] + "mfunc" }
	dark := s.sit(window{})
	dark.send(say(sample))
	dark.Receives(keyword(cells.Dark))
	showsSample(dark, 80)
	s.sit(window{background: color.White}).Receives(keyword(cells.Light))

	bare := s.sit(window{env: []string{"NO_COLOR=please"}})
	showsSample(bare, 80)
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])(;\d+)*m`); colour.MatchString(bare.Received()) || !colour.MatchString(dark.Received()) {
		t.Errorf("with NO_COLOR, the terminal got %q", colour.FindString(bare.Received()))
	}
}

func TestFolds(t *testing.T) {
	seat := newSite(t).sit(window{})
	seat.send(`@@think "first\n" second @@plan read fix @@say Looking. @@tool grep "two\nhits" @@fail build oops @@say Found.`)
	screen := seat.Shows("▸ · Thought  second\n▸ · Plan 0/2  read\n\nLooking.\n\n▸ ✓ grep\n▸ ✗ build  oops\n\nFound.\n", idle)
	row := slices.Index(strings.Split(screen, "\n"), "▸ ✓ grep")
	seat.Type(ansi.MouseSgr(0, 3, row, false))
	seat.Shows("▾ ✓ grep\n    two\n    hits\n▸ ✗ build")
	seat.Type(tuitest.Ctrl('o'))
	seat.Shows("▾ · Thought\n    first\n    second\n▾ · Plan 0/2\n    [ ] read\n    [ ] fix\n", "▾ ✗ build\n    oops")
	seat.Type(tuitest.Ctrl('o'))
	seat.Shows("!▾", "Found.")
}
