package tui

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/client/tui/tuitest"
)

func TestOneKeyAnswersAQuestion(t *testing.T) {
	ui := newFixture(t).openUI(uiOptions{})
	for i, c := range []struct{ draft, hint, key, outcome string }{
		{"", "[y] yes", "y", "✓ Asked: edit 0.txt  allowed by owner\n\nallow_once"},
		{"", "[n] no", "n", "✗ Asked: edit 1.txt  denied by owner\n\nreject_once"},
		{"", "[r] for this run", "r", "✓ Asked: edit 2.txt  allowed by owner"},
		{"a", "[alt+n] no", "ny\x1bn", "✗ Asked: edit 3.txt  denied by owner"},
	} {
		ui.send(fmt.Sprintf("@@ask edit path=%d.txt", i))
		ui.Type(c.draft)
		ui.WaitFor(fmt.Sprintf("? edit %d.txt", i), c.hint)
		ui.Type(c.key)
		ui.WaitFor(c.outcome, "!waiting for you", idle)
	}
	ui.WaitFor("\n❯ any\n")
}

func TestTheAgentsCommandsSteeringAndLateWords(t *testing.T) {
	ui := newFixture(t).openUI(uiOptions{})
	ui.send(`@@say Started @@after "@@say Built"`)
	ui.WaitFor("\nStarted\n", "❯ (The agent went on by itself.)\n\nBuilt\n", idle)
	ui.Type("/comp")
	ui.WaitFor("/compact FOCUS", "Make room")
	ui.Type("\x03")

	ui.send("@@say Working @@hang")
	ui.WaitFor("\nWorking\n")
	ui.send("/steer turn left")
	ui.WaitFor("Passed on to the turn")
}

func TestEscStopsTheTurn(t *testing.T) {
	s := newFixture(t)
	ui := s.openUI(uiOptions{})
	ui.send("@@say Begun @@hang")
	ui.send("@@say Next")
	ui.WaitFor("\nBegun\n", "1 more")
	ui.Type(tuitest.Esc)
	ui.WaitFor("Begun\n\n· Stopped.\n\n❯ @@say Next\n\nNext\n", idle)

	ui.Type("@@hang", tuitest.Enter, tuitest.Esc) // Esc arrives before the run exists.
	ui.WaitFor("❯ @@hang\n\n· Stopped.", idle)
	wantEqual(t, "the run", s.latestRun().Status, "cancelled")
}

func TestEditing(t *testing.T) {
	s := newFixture(t)
	ui := s.openUI(uiOptions{})
	ui.Type("one", tuitest.AltEnter)
	ui.Paste("two\r\t三\r\nfour")
	ui.WaitFor("❯ one\n  two\n      三\n  four\n", "Write to bot")
	ui.Type(tuitest.Enter)
	ui.WaitFor("\nfour\n", idle)
	wantEqual(t, "the prompt", s.latestRun().Prompt, "one\ntwo\n\t三\nfour")

	again := s.openUI(uiOptions{})
	again.WaitFor("\nfour\n")
	again.Type("draft", tuitest.Up)
	again.WaitFor("─\n❯ one\n")
	again.Type(tuitest.Down)
	again.WaitFor("─\n❯ draft\n")
}

func TestAttachments(t *testing.T) {
	s := newFixture(t)
	s.write("docs/plan.md", "plan")
	s.write("secret.txt", "secret")
	dropped, huge := s.write("my shot.png", "picture"), s.write("huge.bin", "")
	check(t, os.Truncate(huge, channel.MaxAttachment+1))
	ui := s.openUI(uiOptions{width: 200})
	ui.Type("See @do", tuitest.Tab)
	ui.WaitFor("› docs/plan.md")
	ui.Type(tuitest.Enter)
	ui.Paste("'" + dropped + "' ")
	ui.Paste("but not @secret.txt ")
	ui.Paste(huge)
	ui.WaitFor("attached: plan.md, my shot.png\n", "huge.bin is not attached")
	ui.Type(tuitest.Enter)
	ui.WaitFor("+ plan.md, my shot.png", "[file://", idle)
	wantEqual(t, "the files", strings.Join(s.latestRun().Files, ", "), "plan.md, my shot.png")

	check(t, os.Remove(dropped))
	ui.Type(tuitest.Up, tuitest.Enter)
	ui.WaitFor("Not sent: attach my shot.png", "─\n❯ See @docs/plan.md")
}

func TestCompletionOffersEveryCommand(t *testing.T) {
	s := newFixture(t)
	commands, err := client.Collect(s.api.Commands(t.Context()))
	check(t, err)
	ui := s.openUI(uiOptions{width: 120})
	ui.Type("/")
	for _, command := range commands {
		ui.WaitFor("› /"+command.Name, command.Help)
		ui.Type(tuitest.Down)
	}
	ui.Type(tuitest.Ctrl('c'), "/who", tuitest.Tab)
	ui.WaitFor("❯ /whoami\n", "!› ")
}

func TestSwitchingAgentAndConversation(t *testing.T) {
	s := newFixture(t)
	ui := s.openUI(uiOptions{})
	ui.send("@@say first")
	ui.WaitFor("\nfirst\n", idle)
	ui.Type(tuitest.Ctrl('g'), "ech")
	ui.WaitFor("› echo")
	ui.Type(tuitest.Enter)
	ui.WaitFor("echo · talk")

	ui.Type(tuitest.Ctrl('n'))
	ui.WaitFor("Write to echo", "!first")
	ui.send("second")
	ui.WaitFor("\nsecond\n", idle)
	if r := s.latestRun(); r.Agent != "echo" || r.Conversation == "talk" {
		t.Errorf("the new conversation's run is %+v", r)
	}
	ui.Type(tuitest.Ctrl('t'))
	ui.WaitFor("echo: second", "✓ talk")
	ui.Type(tuitest.Down, tuitest.Enter)
	ui.WaitFor("❯ @@say first\n\nfirst\n", "echo · talk", "!second")
}

func TestReopenedConversationFollowsARunningTurn(t *testing.T) {
	s := newFixture(t)
	gate := acptest.NewGate(t)
	_, err := s.api.PostMessage(t.Context(), "talk", client.Message{Text: `@@say "One, " ` + gate.Directive("half") + " @@say two."})
	check(t, err)
	half, ui := gate.Wait(), s.openUI(uiOptions{})
	ui.WaitFor("\nOne,\n", "esc stops")
	half.Pass()
	ui.WaitFor("\nOne, two.\n", idle)
}

func TestHistoryLoadsPageByPage(t *testing.T) {
	s := newFixture(t)
	const turns = historyPageSize + 10
	for i := range turns {
		outcome, err := s.api.PostMessage(t.Context(), "talk", client.Message{Agent: "echo", Text: fmt.Sprintf("message %d.", i)})
		check(t, err)
		_, err = client.Collect(s.api.Follow(t.Context(), outcome.Run.ID, 0))
		check(t, err)
	}
	ui := s.openUI(uiOptions{})
	last := fmt.Sprintf("\nmessage %d.\n", turns-1)
	ui.WaitFor(last)
	ui.Type(tuitest.PageUp)
	ui.WaitFor("more below", "!"+last)
	ui.Type(tuitest.CtrlHome)
	ui.WaitFor("❯ message 0.\n\nmessage 0.\n\n❯ message 1.")
	ui.Type(tuitest.CtrlEnd)
	ui.WaitFor(last, "!more below")

	paging := s.openUI(uiOptions{})
	paging.WaitFor(last)
	for range turns * 4 / 30 {
		before := paging.WaitFor("!loading")
		if strings.Contains(before, "message 0.") {
			return
		}
		paging.Type(tuitest.PageUp)
		paging.WaitUntil("moved", func() bool { return paging.Screen() != before })
	}
	t.Errorf("paging up never reached the first message:\n%s", paging.Screen())
}

func TestTheRunsViewFollowsAFlow(t *testing.T) {
	s := newFixture(t)
	gate := acptest.NewGate(t)
	s.publish(fmt.Sprintf(`
name: ship
steps:
  - {id: size, set: 3 files}
  - {id: review, agent: bot, prompt: '@@say reading %s'}
  - {id: gate, approve: Ship it}
  - {id: count, ask: How many, schema: {type: integer}}
output: {shipped: "{{ steps.count.output }}"}`, gate.Directive("review")))
	ui := s.openUI(uiOptions{})
	ui.Type(tuitest.Ctrl('r'))
	ui.WaitFor("Runs ❯", "There is none.")
	_, err := s.api.Start(t.Context(), client.RunRequest{Flow: "ship"})
	check(t, err)
	review := gate.Wait()
	ui.WaitFor("● running     ship")
	ui.Type(tuitest.Enter)
	ui.WaitFor("✓ size", "● review  bot  reading")
	review.Pass()
	ui.WaitFor("✓ review", "? Ship it", "gate: [y] yes  [n] no")
	ui.Type(tuitest.Ctrl('o'))
	ui.WaitFor("\n    3 files\n")
	ui.Type("y")
	ui.WaitFor("? How many", `fits {"type":"integer"}`)
	ui.send("many")
	ui.WaitFor("must be integer", "❯ many")
	ui.Type(tuitest.Ctrl('u'), "7", tuitest.Enter)
	screen := ui.WaitFor("✓ count", `│   "shipped": 7`)
	wantEqual(t, "finished steps", len(regexp.MustCompile(`✓ \w+`).FindAllString(screen, -1)), 4)
	ui.Type(tuitest.Esc)
	ui.WaitFor("✓ succeeded   ship")
}

func TestChoicesAndReasons(t *testing.T) {
	ui := newFixture(t).openUI(uiOptions{})
	ui.send(fmt.Sprintf("@@form Size? %q", `{"properties": {"size": {"enum": ["small", "large"]}}}`))
	ui.WaitFor("? Size?\n  1. small\n  2. large\n", "type a number")
	ui.send("2")
	ui.WaitFor("answered by owner", `accept{"size":"large"}`, idle)

	ui.send("@@once @@ask edit path=a.txt")
	ui.WaitFor("? edit a.txt", "/deny REASON")
	ui.send("/deny @@say Heard.")
	ui.WaitFor("denied by owner", "\nHeard.\n", idle)
}
